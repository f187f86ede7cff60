"""The help screen, made from the declared actions."""

from itertools import groupby, zip_longest
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen

from aep_tui.ui import ink, keymap
from aep_tui.ui.canvas import Painted, Scroller
from aep_tui.ui.ink import MARKS, Line

_COLUMN = 56


class HelpScreen(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q,question_mark,enter", "dismiss", priority=True)
    ]

    def compose(self) -> ComposeResult:
        sheet = _Sheet(id="help", ground="panel")
        sheet.border_title, sheet.border_subtitle = "Keys", "↑ ↓ scroll · Esc closes"
        yield sheet


class _Sheet(Scroller, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "down"),
        Binding("up,k", "up"),
        Binding("pagedown,space", "page_down"),
        Binding("pageup", "page_up"),
        Binding("home,g", "top"),
        Binding("end,G", "bottom"),
    ]

    @property
    def line_count(self) -> int:
        return len(self._lines())

    def paint_lines(self, numbers: range, width: int) -> list[Painted]:
        return [(line, self.ground) for line in self._lines()[numbers.start : numbers.stop]]

    def _lines(self) -> list[Line]:
        sections: list[list[Line]] = []
        for group, actions in groupby(self.app.actions.values(), lambda action: action.group):
            rows = [
                [(f" {self._keys(a.keys):>12}", "key"), (f"  {a.description}", "text")]
                for a in actions
            ]
            sections.append([[(f" {'':>12}  {group}", "bold")], *rows, []])
        states = [
            [(f" {mark:>12}", role), (f"  {state}", "text")]
            for state, (mark, role) in MARKS.items()
        ]
        sections.append([[(f" {'':>12}  States", "bold")], *states])
        if self.size.width < 2 * _COLUMN:
            return [line for section in sections for line in section]
        columns: tuple[list[Line], list[Line]] = [], []
        for section in sections:
            min(columns, key=len).extend(section)
        return [
            ink.fit(a, _COLUMN + 2) + b
            for a, b in zip_longest(*columns, fillvalue=list[ink.Piece]())
        ]

    @staticmethod
    def _keys(keys: str) -> str:
        names = [keymap.spelled(key.strip()) for key in keys.split(",")]
        return f"{names[0]}-{names[-1]}" if len(names) > 3 else " ".join(names)
