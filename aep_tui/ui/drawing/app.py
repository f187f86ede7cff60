"""All that a widget may ask of the app: its colours, its terminal, and a guard against faults."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence

from textual.filter import LineFilter, NoColor

from aep_tui.control.sight import Receipt
from aep_tui.text import one_line
from aep_tui.theme import Themes
from aep_tui.ui.drawing.palette import AsciiFilter, Palette
from aep_tui.ui.terminal.driver import Driver, Traffic
from aep_tui.ui.terminal.internals import QuietApp


class DrawingApp(QuietApp, inherit_bindings=False):
    def __init__(
        self,
        themes: Themes,
        theme: str | None,
        on_fault: Callable[[str, Exception], None],
        *,
        ascii: bool,
    ) -> None:
        """Raises UserError for a theme that is wrong."""
        self.traffic = Traffic()
        self._themes = themes
        self._on_fault = on_fault
        self._ascii = [AsciiFilter()] if ascii else []
        super().__init__(driver_class=Driver)
        self.animation_level = "none"
        has_few_colors = self.no_color or self.console.color_system == "standard"
        self._use_theme(theme or ("terminal" if has_few_colors else "dark"))

    def next_theme(self) -> str:
        names = self._themes.names
        self._use_theme(names[(names.index(self.palette.theme.name) + 1) % len(names)])
        return self.palette.theme.name

    @contextlib.contextmanager
    def guard(self, where: str) -> Iterator[None]:
        """What fails in here becomes a listed problem, and the rest of the program goes on."""
        try:
            yield
        except Exception as error:
            self._on_fault(where, error)

    def receipt(self) -> Receipt:
        if isinstance(self.terminal, Driver):
            return self.terminal.receipt()
        now = time.monotonic()
        return lambda: now

    def tell(self, sentence: str) -> None:
        self.notify(one_line(sentence), markup=False, timeout=8)

    def write(self, sequence: str) -> None:
        if isinstance(self.terminal, Driver):
            self.terminal.write(sequence)

    def get_line_filters(self) -> Sequence[LineFilter]:
        # Textual's own answer to NO_COLOR is shades of grey, which are still colours.
        return [*([NoColor()] if self.no_color else super().get_line_filters()), *self._ascii]

    def _use_theme(self, name: str) -> None:
        self.palette = Palette(self._themes.load(name))
        self.register_theme(theme := self.palette.for_textual())
        self.theme = theme.name
