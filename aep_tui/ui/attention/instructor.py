"""The instruction being written. It draws, and `control.instructing` decides."""

import math
from collections.abc import Callable, Hashable
from functools import lru_cache

from aep_tui.control.instructing import Instructing, Letter
from aep_tui.control.keystrokes import Keystrokes
from aep_tui.control.outbox import Attempt, Outbox, Phase
from aep_tui.control.sight import Sight
from aep_tui.errors import UserError
from aep_tui.model.session import Kind, Session
from aep_tui.query.tree.table import host
from aep_tui.text import one_line, safe
from aep_tui.ui.attention.sheet import is_under_a_toast
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.canvas import Canvas
from aep_tui.ui.drawing.cells import Line
from aep_tui.ui.footer import Footer
from aep_tui.ui.panes import Panes

_KEYS = [("Ctrl+S or F2", "send"), ("Enter", "new line"), ("Esc", "keep for later")]


class Instructor(Canvas):
    def __init__(
        self,
        panes: Panes,
        footer: Footer,
        outbox: Outbox,
        keys: Keystrokes,
        later: Callable[[float, Callable[[], None]], None],
    ) -> None:
        super().__init__(id="instruction")
        self.display = False
        sight = Sight(self.app.receipt)
        self.instructing = Instructing(panes.viewer, outbox, keys, sight, later, self._dispatch)
        self._panes = panes
        self._footer = footer
        self._layout: Hashable = None
        self._unread: set[int] = set()
        """The lines of that layout that have yet to be written to the terminal."""
        self._page = range(0)

    @property
    def is_offered(self) -> bool:
        try:
            self.instructing.check(self._selected())
        except UserError:
            return False
        return True

    def action_instruct(self) -> None:
        self.instructing.open(self._selected())

    def redraw(self, room: int) -> None:
        instructing, width = self.instructing, self.app.size.width
        self.display = bool(letter := instructing.letter)
        if letter is None:
            self._layout, self._page = None, range(0)
            return
        rule = cells.fit([("─ ", "accent"), ("Instruct ", "accent bold")], width, ("─", "accent"))
        above = [rule, *_indented(self._naming(letter.session), width)]
        notes = [(instructing.message, "failed"), (instructing.obstacle(letter), "dim")]
        note = cells.joined([[piece] for piece in notes if piece[0]], (" ", ""))
        keys = [[(key, "key"), (f" {word}", "dim")] for key, word in _KEYS]
        below = _indented(note, width) + _indented(cells.joined(keys, ("  ", "")), width)
        words = self._words(letter, width, room - len(above + below))
        self.show(lines := above + words + below)
        self.set_height(len(lines))
        if len(lines) > room:
            self._page = range(0)

    def _words(self, letter: Letter, width: int, room: int) -> list[Line]:
        """All of them, or else a page and a line that says which."""
        lines, caret = _lines(*(layout := (letter.editor.text, letter.editor.cursor, width)))
        if self._layout != layout:
            self._layout, self._unread = layout, set(range(len(lines)))
        if len(lines) <= room:
            self._page = range(len(lines))
            return lines
        height = max(room - 1, 1)
        start = max(caret + 1 - height, 0)
        most = math.ceil((len(lines) - height - start) / height)
        letter.pages = min(max(letter.pages, -start // height), most)
        top = min(max(start + letter.pages * height, 0), len(lines) - height)
        self._page = range(top, top + height)
        where = f"Lines {top + 1:,} to {top + height:,} of {len(lines):,}. PgUp, PgDn"
        is_read = self._unread.issubset(self._page)
        note = (where, "dim") if is_read else (f"{where}: read it all to send it.", "accent")
        return [*lines[top : top + height], cells.fit([("   ", ""), note], width)]

    def painted(self) -> None:
        """The screen has just been written to the terminal. Has all of this been in it by now?"""
        sight, is_on_top = self.instructing.sight, self.app.screen is self.screen
        if not (self._page and is_on_top and self.region.bottom <= self.app.size.height):
            sight.paint(None)
        elif is_under_a_toast(self):
            sight.paint(None)
            self.app.clear_notifications()
        elif self.is_rendered:
            self._unread.difference_update(self._page)
            sight.paint(None if self._unread else self.instructing.content)

    def _selected(self) -> Session:
        """On the line of an instruction that is on its way, the session that it is for."""
        session = self._panes.selected_row().session
        if session.kind is Kind.COMMANDS:
            return (
                self._panes.viewer.moment.hierarchy.choose(session.name, session.source) or session
            )
        return session

    def _naming(self, session: Session) -> Line:
        """Wrapped and never cut, so that it is whole at any width."""
        about = self._panes.viewer.states.about(session)
        place = f" in {about.project}" * bool(about.project)
        place += f" on {one_line(name, 100)}" if (name := host(session)) else ""
        who = [(one_line(session.agent, 60), "bold"), (place, "text")]
        title = [[(about.title, "text")]] * bool(about.title)
        return cells.joined([who, *title, [(one_line(session.name, 100), "dim")]])

    def _dispatch(self, attempt: Attempt) -> None:
        async def send() -> None:
            await self.instructing.deliver(attempt)
            if self._footer.message == sending:  # else the person has moved on
                self._footer.say(f"{about} accepted." * (attempt.phase is Phase.ACCEPTED))
            if attempt.phase is not Phase.ACCEPTED:
                key = self._panes.context.key_for("instruct")
                self.app.tell(f"{about} {attempt.detail} {key} has your words.")

        about = f"Instruction to {one_line(attempt.session.agent, 40)}:"
        self._footer.say(sending := f"{about} sending…")
        self.run_worker(send())


def _indented(line: Line, width: int) -> list[Line]:
    wrapped = cells.wrap(line, width - 4) if line else ()
    return [[("   ", ""), *part] for part in wrapped]


@lru_cache(1)
def _lines(text: str, cursor: int, width: int) -> tuple[list[Line], int]:
    """Every character, and the number of the caret's line."""
    lines: list[Line] = []
    caret = 0
    for part in text.split("\n"):
        line = [(safe(part), "text")]
        if 0 <= cursor <= len(part):
            pieces = part[:cursor], part[cursor : cursor + 1] or " ", part[cursor + 1 :]
            line = list(zip(map(safe, pieces), ("text", "caret", "text"), strict=True))
        cursor -= len(part) + 1
        for wrapped in cells.wrap(line, width - 4):
            caret = len(lines) if any(role == "caret" for _, role in wrapped) else caret
            lines.append([("   " if lines else " › ", "accent bold"), *wrapped])
    return lines, caret
