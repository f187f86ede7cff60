"""What a replay shows while its recordings are read and merged."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen

from aep_tui.ui import ink
from aep_tui.ui.canvas import Canvas, OfApp


class LoadingScreen(OfApp, Screen[None]):
    BINDINGS = [Binding("q,ctrl+c", "app.quit", priority=True)]  # noqa: RUF012

    def __init__(self) -> None:
        super().__init__()
        self.merged: float | None = None

    def compose(self) -> ComposeResult:
        yield Canvas(id="loading")

    def on_mount(self) -> None:
        self.set_interval(0.1, self._redraw)

    def _redraw(self) -> None:
        intake = self.app.setup.intake
        doing = "Reading" if self.merged is None else "Merging by time"
        done = (intake.progress or 0) if self.merged is None else self.merged
        words = [(f"{doing}  ", "bold"), (f"{intake.store.journal.end:,} so far", "dim")]
        self.query_one(Canvas).show([words, ink.bar(done, 40)])
