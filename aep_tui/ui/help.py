"""The help screen, made from the declared actions."""

from collections.abc import Iterable
from itertools import groupby, zip_longest
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Static

from aep_tui.keys import Action
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.canvas import Drawn
from aep_tui.ui.drawing.cells import MARKS, Line
from aep_tui.ui.keymap import spelled

_COLUMN = 56


class _Sheet(VerticalScroll):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "scroll_down"),
        Binding("k", "scroll_up"),
        Binding("space", "page_down"),
        Binding("g", "scroll_home"),
        Binding("G", "scroll_end"),
    ]
    BORDER_TITLE = "Keys"
    BORDER_SUBTITLE = "↑ ↓ scroll · Esc closes"


class HelpScreen(Drawn, ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q,question_mark,enter", "dismiss", priority=True)
    ]

    def __init__(self, actions: Iterable[Action]) -> None:
        super().__init__()
        self._sections = [
            _section(group, [((_keys(a), "key"), a.description) for a in members])
            for group, members in groupby(actions, lambda action: action.group)
        ]
        self._sections.append(_section("States", [(m, state) for state, m in MARKS.items()])[:-1])

    def compose(self) -> ComposeResult:
        yield _Sheet(Static(), id="help")

    def on_resize(self) -> None:
        columns: list[list[Line]] = [[], []] if self.size.width > 2 * _COLUMN + 1 else [[]]
        for section in self._sections:
            min(columns, key=len).extend(section)
        rows = zip_longest(*columns, fillvalue=list[cells.Piece]())
        lines = [cells.fit(row[0], _COLUMN + 2) + row[1] if row[1:] else row[0] for row in rows]
        self.query_one(Static).update(self.app.palette.text(lines, "panel"))


def _section(title: str, entries: list[tuple[cells.Piece, str]]) -> list[Line]:
    lines = [[(f" {key:>12}", role), (f"  {words}", "text")] for (key, role), words in entries]
    return [[(f" {'':>12}  {title}", "bold")], *lines, []]


def _keys(action: Action) -> str:
    names = [spelled(key.strip()) for key in action.keys.split(",")]
    return f"{names[0]}-{names[-1]}" if len(names) > 3 else " ".join(names)
