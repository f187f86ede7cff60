"""The attention panel. It draws the cards and passes keys on; `control.answering` decides."""

from collections import Counter
from collections.abc import Hashable

from textual.app import ComposeResult
from textual.containers import Vertical

from aep_tui.control.answering import Answering
from aep_tui.control.draft import Draft
from aep_tui.control.marks import Listing
from aep_tui.control.outbox import Phase
from aep_tui.control.rules import AnsweredElsewhere
from aep_tui.control.states import Aim
from aep_tui.errors import UserError
from aep_tui.feeds.intake import Intake
from aep_tui.query.attention.queue import Pending
from aep_tui.text import count
from aep_tui.ui.attention import card
from aep_tui.ui.attention.lines import Lines
from aep_tui.ui.attention.sheet import Sheet, is_under_a_toast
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
        self._title = Canvas(id="title")
        self._lines = Lines(self._cards, self._status)
        self._sheet = Sheet()
        self._above = Canvas(id="above")
        self._body = Document(id="request", gutter=card.BAR)
        self._below = Canvas(id="below")
        self._drawn: Hashable = None
        self._tallest = 0
        """Of the cards so far. Keeping that much room holds the list still."""

    def compose(self) -> ComposeResult:
        yield from (self._title, self._lines, self._sheet, self._above, self._body, self._below)

    def redraw(self) -> None:
        answering, cards, (width, height) = self._answering, self._cards, self.app.size
        self._drawn = None
        answering.refresh(self._panes.chosen_row, is_starting=self._intake.starting)
        if answering.report:
            self._footer.message, answering.report = answering.report, ""
        shown, listing, captions = cards.shown, cards.marks.listing, self._viewer.captions
        self.display = bool(cards.pending or shown)
        is_crowded = height < 32 and len(cards.pending) > 1
        room = height - (3 if height < 20 else 5 if is_crowded else 8)
        room -= len(_notes([(self._footer.message, "")], width)[1:])  # the footer grows to fit it
        above: list[Line] = []
        below: list[Line] = []
        listed = body_height = 0
        if listing:
            below = self._choices(listing, width, height - 5)
        else:
            self._sheet.redraw(None, captions, width, 0)
            if shown:
                above, body_height, below = self._card(shown, width, room)
            taken = len(above) + body_height + len(below)
            listed = room - taken if cards.selected else min(height // 8 - (height < 32), 6)
        self._lines.redraw(shown, captions, width, max(listed, 0))
        self._title.show([self._rule(width)])
        self._above.show(above)
        self._below.show(below)
        self._above.set_height(len(above))
        self._body.set_height(body_height)
        self._below.set_height(len(below))
        self._drawn = cards.content

    def painted(self) -> None:
        """The screen has just been written to the terminal. Was the whole card in it?"""
        drawn, sight, listing = self._drawn, self._answering.sight, self._cards.marks.listing
        is_on_top = drawn and self.app.screen is self.screen
        parts = self._above, self._body, self._below
        if listing and is_on_top and drawn == self._cards.content:
            fits = self._below.region.bottom <= self.app.size.height  # the options come last
            if fits and self._sheet.is_rendered and self._below.is_rendered:
                self._sheet.painted()
                sight.paint(self._cards.content)
                if drawn != self._cards.content:  # it is now whole, so its options light up
                    self.post_message(self.Changed())
        elif not (is_on_top and self._is_card_readable()):
            sight.paint(None)
        elif self._cards.selected and is_under_a_toast(*parts):
            sight.paint(None)
            self.app.clear_notifications()
        elif all(part.is_rendered for part in parts):
            sight.paint(drawn)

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
        if isinstance(obstacle, AnsweredElsewhere) and self._cards.marks.aim is Aim.CARD:
            self._footer.confirm("Give it a second answer all the same?", obstacle.overrule)
        else:
            self._answering.do("send")
            if self._cards.marks.listing:
                self.app.clear_notifications()

    def action_next_request(self) -> None:
        if not self._scroll_list(lines=1):
            self._answering.do("next_request")

    def action_previous_request(self) -> None:
        if not self._scroll_list(lines=-1):
            self._answering.do("previous_request")

    def action_read_on(self) -> None:
        if not self._scroll_list(pages=1):
            self._body.action_page_down()

    def action_read_back(self) -> None:
        if not self._scroll_list(pages=-1):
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
        self._viewer.queue.undismiss()

    def _select(self, pending: Pending | None) -> None:
        self._answering.select(pending)
        self.post_message(self.Changed())

    def _is_card_readable(self) -> bool:
        height, draft = self.app.size.height, self._cards.draft
        is_rule_cut = draft and draft.adds_rule and self._below.region.bottom > height
        return self._body.is_whole and self._body.region.y < height - 1 and not is_rule_cut

    def _scroll_list(self, lines: int = 0, pages: int = 0) -> bool:
        """If the marked requests are listed. A line under a toast would not count as shown."""
        if self._cards.marks.listing:
            self.app.clear_notifications()
            self._sheet.move(lines, pages)
            self._answering.message = ""
        return bool(self._cards.marks.listing)

    def _card(self, shown: Pending, width: int, room: int) -> tuple[list[Line], int, list[Line]]:
        """What goes above its text, how much of that there is room for, and what goes below."""
        cards, height = self._cards, self.app.size.height
        is_active, others = cards.selected is not None, sum(p != shown for p in cards.pending[:3])
        self._body.load(shown.ask, shown.call, lambda: card.body(shown, self._viewer.moment), width)
        above = [[("   " + "─" * (width - 4), "faint")]] * bool(
            others and is_active and height >= 20
        )
        above.append(self._heading(shown, width))
        below = self._controls(shown, width, max(height // 3, 1) if is_active else 2)
        if is_active:
            most = max(room - len(above) - len(below) - (4 if others else 0), 1)
        else:
            most = (2 if height < 20 else 3 if height < 32 else 5) - (others > 0) * (height >= 20)
        lines = self._body.line_count
        body_height = lines if lines <= most + 1 else most  # saying "1 more" takes a line too
        if (unread := lines - self._body.top - body_height) > 0:
            key = self._panes.context.key_for("read_on" if is_active else "attention")
            below.insert(0, [(f"   ↓ {count(unread, 'more line')}: {key}", "waiting")])
        taken = len(above) + body_height + len(below)
        self._tallest = max(self._tallest, min(taken, room // 3)) if is_active and others else 0
        return above, body_height, below + [[]] * (self._tallest - taken)

    def _choices(self, listing: Listing, width: int, room: int) -> list[Line]:
        """Draw the list, and return what goes below it."""
        below = card.controls(listing.draft, width, 3, is_active=listing.is_whole)
        below += _notes([(self._answering.message, "failed")], width)
        self._sheet.redraw(listing, self._viewer.captions, width, max(room - len(below) - 1, 1))
        key, unread = self._panes.context.key_for("read_on"), self._sheet.unread
        return [[(f"   ↓ {unread:,} more: {key}", "waiting")] if unread else [], *below]

    def _rule(self, width: int) -> Line:
        cards, listing = self._cards, self._cards.marks.listing
        waiting, role = cards.waiting, "waiting" if cards.selected else "faint"
        title = [(f"Attention ({waiting:,})", "waiting bold" if waiting else "dim")]
        attempts = filter(None, (cards.attempt(pending.ask) for pending in cards.pending))
        phases = Counter(attempt.phase for attempt in attempts)
        counts = [
            (len(cards.marks.asks), "marked", "accent"),
            (phases[Phase.REFUSED], "refused", "failed"),
            (phases[Phase.SILENT], "with no reply", "failed"),
            (len(cards.pending) - waiting, "over", "dim"),
        ]
        if listing:
            title = [(f"One answer for {count(len(listing.standing), 'request')}", "waiting bold")]
            counts = [(len(listing.left_out), "left out", "failed")]
        parts = [title, *([(f"{n:,} {words}", shade)] for n, words, shade in counts if n)]
        end = [(f" {self._lines.beyond} ", "dim"), ("─", role)] if self._lines.beyond else []
        return cells.spread(
            [("─ ", role), *cells.joined(parts), (" ", "")], end, width, ("─", role)
        )

    def _status(self, pending: Pending) -> Line:
        if self._cards.is_answered_elsewhere(pending):
            return [("answered elsewhere", "running")]
        attempt = self._cards.attempt(pending.ask)
        return _PHASES[attempt.phase] if attempt else []

    def _heading(self, pending: Pending, width: int) -> Line:
        line = card.heading(pending, self._viewer.captions, self._status(pending), width - 4)
        marker = " ▶ " if self._cards.selected else " ? "
        return [
            (marker, "dim" if pending.is_dead and not self._cards.selected else "waiting"),
            *line,
        ]

    def _controls(self, shown: Pending, width: int, most: int) -> list[Line]:
        cards = self._cards
        attempt, obstacle = cards.attempt(shown.ask), cards.obstacle(shown.ask)
        can_draft = cards.can_draft
        lines: list[Line] = []
        if cards.marks.aim is Aim.CARD and (cards.selected or not shown.question.fields):
            draft = cards.draft or Draft(shown.question)
            lines = card.controls(draft, width, most, is_active=can_draft)
        said = self._answering.message or (attempt.detail if attempt else "")
        if obstacle and not can_draft and (cards.marks.aim is Aim.CARD or said == str(obstacle)):
            said = ""
        note = cells.joined(
            [[(said, "failed")] if said else [], [(str(obstacle), "dim")] if obstacle else []],
            (" ", ""),
        )
        return lines + _notes(note, width)


def _notes(note: Line, width: int) -> list[Line]:
    wrapped = cells.wrap(note, width - 4) if cells.width_of(note) else ()
    return [[("   ", ""), *line] for line in wrapped]
