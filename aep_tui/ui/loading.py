"""What a replay shows while its recordings are read and merged."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Label, ProgressBar

from aep_tui.feeds.intake import Intake


class LoadingScreen(Screen[None]):
    BINDINGS = [Binding("q,ctrl+c", "app.quit", priority=True)]  # noqa: RUF012

    def __init__(self, intake: Intake) -> None:
        super().__init__()
        self.merged: float | None = None
        self._intake = intake

    def compose(self) -> ComposeResult:
        yield Label()
        yield ProgressBar(1, show_percentage=False, show_eta=False)

    def on_mount(self) -> None:
        self.set_interval(0.1, self._show_progress)

    def _show_progress(self) -> None:
        doing = "Reading" if self.merged is None else "Merging by time"
        so_far = f"  {self._intake.store.journal.end:,} so far"
        self.query_one(Label).update(Content.assemble((doing, "bold"), (so_far, "dim")))
        done = self._intake.progress if self.merged is None else self.merged
        self.query_one(ProgressBar).progress = done or 0
