"""The attention panel. It draws the cards and passes keys on; `control.answering` decides."""

from collections import Counter

from textual.app import ComposeResult
from textual.containers import Vertical

from aep_tui.control.answering import Answering
from aep_tui.control.draft import Draft
from aep_tui.control.outbox import Phase
from aep_tui.control.rules import AnsweredElsewhere
from aep_tui.errors import UserError
from aep_tui.feeds.intake import Intake
from aep_tui.query.attention.queue import Pending
from aep_tui.text import count, one_line
from aep_tui.ui.attention import card
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.canvas import Canvas, Drawn
from aep_tui.ui.drawing.cells import Line
from aep_tui.ui.drawing.document import Document
from aep_tui.ui.footer import Footer
from aep_tui.ui.panes import Panes

_PHASES: dict[Phase, Line] = {
    Phase.SENDING: [("sending…", "running")],
    Phase.ACCEPTED: [("accepted", "done")],
    Phase.REFUSED: [("refused", "failed")],
    Phase.SILENT: [("no reply", "failed")],
}


class AttentionPanel(Drawn, Vertical, can_focus=True, inherit_bindings=False):
    def __init__(self, panes: Panes, footer: Footer, answering: Answering, intake: Intake) -> None:
        super().__init__(id="attention")
        self.display = False
        self._answering = answering
        self._cards = answering.cards
        self._panes = panes
        self._footer = footer
        self._intake = intake
        self._viewer = panes.viewer
        self._above = Canvas(id="above")
        self._body = Document(id="request", gutter=("   │ ", "waiting"))
        self._below = Canvas(id="below")
        self._drawn: Pending | None = None

    def compose(self) -> ComposeResult:
        yield from (self._above, self._body, self._below)

    def redraw(self) -> None:
        cards, (width, height), self._drawn = self._cards, self.app.size, None
        self._answering.refresh(self._panes.chosen_row, is_starting=self._intake.starting)
        shown, is_active = cards.shown, cards.selected is not None
        self.display = bool(cards.pending or shown)
        asks = [pending.ask for pending in cards.pending]
        place = asks.index(shown.ask) if shown and shown.ask in asks else -1
        listed = 1 if height < 20 else 2 if height < 32 else 4
        first = max(place - listed, 0)
        before = cards.pending[first : max(place, 0)]
        after = cards.pending[place + 1 :][: max(listed - len(before), 1)]
        unlisted = cards.pending[:first] + cards.pending[place + 1 + len(after) :]
        above = [
            self._rule(unlisted, width),
            *(self._heading(pending, width) for pending in before),
        ]
        below = [self._heading(pending, width) for pending in after]
        body_height = 0
        if shown:
            above.append(self._heading(shown, width))
            self._body.load(
                shown.ask, shown.call, lambda: card.body(shown, self._viewer.moment), width
            )
            below[:0] = self._controls(shown, width, max(height // 3, 1) if is_active else 2)
            spare = height - len(above) - len(below) - (7 if height >= 20 else 2)
            body_height = min(self._body.line_count, max(spare, 1) if is_active else listed + 1)
            if (unread := self._body.line_count - self._body.top - body_height) > 0:
                key = self._panes.context.key_for("read_on" if is_active else "attention")
                below.insert(0, [(f"   ↓ {count(unread, 'more line')}: {key}", "waiting")])
        self._above.show(above)
        self._below.show(below)
        self._above.set_height(len(above))
        self._body.set_height(body_height)
        self._below.set_height(len(below))
        self._drawn = shown

    def painted(self) -> None:
        """The screen has just been written to the terminal. Was the whole card in it?"""
        drawn, sight = self._drawn, self._answering.sight
        is_readable = self._body.is_whole and self._body.region.y < self.app.size.height - 1
        if not (drawn and is_readable and self.app.screen is self.screen):
            sight.paint(None)
        elif all(part.is_rendered for part in (self._above, self._body, self._below)):
            sight.paint(drawn.content)

    def on_resize(self) -> None:
        self.redraw()

    def on_blur(self) -> None:
        if self._cards.selected and self.screen.focused is not self and self.app.app_focus:
            self._select(None)

    def on_canvas_clicked(self, message: Canvas.Clicked) -> None:
        message.stop()
        kind, *numbers = message.tag.split(":")
        if kind == "request":
            asked = int(numbers[0])
            self._select(next((p for p in self._cards.pending if p.request.asked == asked), None))
        else:
            self._answering.click(int(numbers[0]), int(numbers[1]), message.clicked_at)
            self.post_message(self.Changed())

    def on_click(self) -> None:
        if self._cards.selected is None:
            self._select(self._cards.shown)

    def action_send(self) -> None:
        selected = self._cards.selected
        obstacle = self._cards.obstacle(selected.ask) if selected else None
        if isinstance(obstacle, AnsweredElsewhere):
            self._footer.confirm("Give it a second answer all the same?", obstacle.overrule)
        else:
            self._answering.do("send")

    def action_read_on(self) -> None:
        self._body.action_page_down()

    def action_read_back(self) -> None:
        self._body.action_page_up()

    def action_locate(self) -> None:
        if selected := self._cards.selected:
            self._answering.select(None)
            self._panes.locate(selected.row)

    def action_attention(self) -> None:
        if self._intake.starting and not self._cards.pending:
            raise UserError("Still loading: requests can be answered once the backlog is in.")
        if not self._answering.open():
            raise UserError("Nobody is waiting.")

    def action_undismiss(self) -> None:
        self._viewer.queue.dismissed.clear()

    def _select(self, pending: Pending | None) -> None:
        self._answering.select(pending)
        self.post_message(self.Changed())

    def _rule(self, unlisted: list[Pending], width: int) -> Line:
        waiting = self._cards.waiting
        over = len(self._cards.pending) - waiting
        role = "waiting" if self._cards.selected else "faint"
        title = [("─ ", role), (f"Attention ({waiting:,})", "waiting bold" if waiting else "dim")]
        line = [*title, (f" · {over:,} over " if over else " ", "dim")]
        if others := Counter(p.ask.session.agent for p in unlisted if not p.is_dead):
            names = (one_line(agent, 30) + f" ×{n}" * (n > 1) for agent, n in others.most_common(9))
            line += [("─ ", role), (f"also {', '.join(names)} ", "dim")]
        return cells.fit(line, width, ("─", role))

    def _heading(self, pending: Pending, width: int) -> Line:
        cards = self._cards
        attempt = cards.attempt(pending.ask)
        is_selected = cards.selected is not None and cards.selected.ask == pending.ask
        status = _PHASES[attempt.phase] if attempt else []
        if cards.is_answered_elsewhere(pending):
            status = [("answered elsewhere", "running")]
        line = card.heading(pending, self._viewer.captions, status, width - 4)
        marker = (
            (" ▶ ", "waiting") if is_selected else (" ? ", "dim" if pending.is_dead else "waiting")
        )
        return [
            (text, f"{role} @request:{pending.request.asked}") for text, role in (marker, *line)
        ]

    def _controls(self, shown: Pending, width: int, most: int) -> list[Line]:
        cards = self._cards
        attempt, obstacle = cards.attempt(shown.ask), cards.obstacle(shown.ask)
        can_draft = cards.can_draft
        lines: list[Line] = []
        if cards.selected or not shown.question.fields:
            draft = cards.draft or Draft(shown.question)
            lines = card.controls(draft, width, most, is_active=can_draft)
        said = self._answering.message or (attempt.detail if attempt else "")
        if obstacle and not can_draft:
            said = ""
        note = cells.joined(
            [[(said, "failed")] if said else [], [(str(obstacle), "dim")] if obstacle else []],
            (" ", ""),
        )
        notes = cells.wrap(note, width - 4) if note else ()
        return [*lines, *([("   ", ""), *line] for line in notes)]
