"""The attention panel. It draws the desk and passes keys to it; the desk decides."""

from collections import Counter

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical

from aep_tui.control.desk import Desk
from aep_tui.control.draft import Draft
from aep_tui.control.outbox import Phase
from aep_tui.errors import UserError
from aep_tui.text import count, one_line
from aep_tui.ui import card, ink
from aep_tui.ui.canvas import Canvas, OfApp
from aep_tui.ui.document import Document
from aep_tui.ui.ink import Line
from aep_tui.ui.stage import Stage
from aep_tui.view.queue import Pending

_PHASES: dict[Phase, Line] = {
    Phase.SENDING: [("sending…", "running")],
    Phase.ACCEPTED: [("accepted", "done")],
    Phase.REFUSED: [("refused", "failed")],
    Phase.SILENT: [("no reply", "failed")],
}


class AttentionPanel(OfApp, Vertical, can_focus=True, inherit_bindings=False):
    def __init__(self, stage: Stage, desk: Desk) -> None:
        super().__init__(id="attention")
        self.desk = desk
        self.display = False
        self._stage = stage
        self._viewer = stage.viewer
        self._above = Canvas(id="above")
        self._body = Document(id="request", gutter=("   │ ", "waiting"))
        self._below = Canvas(id="below")

    def compose(self) -> ComposeResult:
        yield from (self._above, self._body, self._below)

    def redraw(self) -> None:
        desk, (width, height) = self.desk, self.app.size
        desk.refresh(is_starting=self.app.setup.intake.starting)
        shown, is_active = desk.card, desk.selected is not None
        self.display = bool(desk.pending or shown)
        asks = [pending.ask for pending in desk.pending]
        place = asks.index(shown.ask) if shown and shown.ask in asks else -1
        listed = 1 if height < 20 else 2 if height < 32 else 4
        before = desk.pending[max(place - listed, 0) : max(place, 0)]
        after = desk.pending[place + 1 :][: max(listed - len(before), 1)]
        unlisted = desk.pending[: max(place - listed, 0)] + desk.pending[place + 1 + len(after) :]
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
                key = self.app.key_for("read_on" if is_active else "attention")
                below.insert(0, [(f"   ↓ {count(unread, 'more line')}: {key}", "waiting")])
        self._above.show(above)
        self._below.show(below)
        self._above.set_height(len(above))
        self._body.set_height(body_height)
        self._below.set_height(len(below))
        if shown or desk.has_drawn:
            self.call_after_refresh(self._drawn, shown)

    def on_resize(self) -> None:
        self.redraw()

    def type_key(self, event: events.Key) -> bool:
        """While words are being typed, letters are text and never commands."""
        draft = self.desk.draft
        if (event.is_printable or event.key == "enter") and self.desk.absorbs(event.time):
            return self._changed()
        if not (draft and draft.is_typing):
            return False
        if event.key in ("up", "down") and draft.question.fields:
            self.action_next_field(1 if event.key == "down" else -1)
        elif event.key == "escape" and draft.choices(draft.stop):
            draft.is_typing = False
        elif event.key in ("escape", "enter"):
            return False
        elif self.desk.editable_draft(event.time):
            return draft.editors[draft.stop].press(event.key, event.character) and self._changed()
        elif not event.is_printable:
            return False
        return self._changed()

    def type_text(self, event: events.Paste) -> None:
        draft = self.desk.editable_draft(event.time)
        if draft and draft.is_typing:
            draft.editors[draft.stop].insert(
                event.text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\n")
            )
            self._changed()

    def on_blur(self) -> None:
        if self.desk.selected and self.screen.focused is not self and self.app.app_focus:
            self.desk.select(None)
            self._changed()

    def on_canvas_clicked(self, message: Canvas.Clicked) -> None:
        message.stop()
        kind, *numbers = message.tag.split(":")
        if kind == "request":
            self._select(
                next((p for p in self.desk.pending if p.request.asked == int(numbers[0])), None)
            )
        elif (self.desk.selected or self.desk.open()) and (
            draft := self.desk.editable_draft(message.clicked_at)
        ):
            draft.go(int(numbers[0]))
            draft.pick(int(numbers[1]))
            self._changed()

    def on_click(self) -> None:
        if self.desk.selected is None:
            self._select(self.desk.card)

    def action_pick(self) -> None:
        if draft := self._draft():
            draft.pick(int(self.app.keystrokes.key) - 1)

    def action_next_choice(self, step: int = 1) -> None:
        if draft := self._draft():
            draft.point(step)

    def action_previous_choice(self) -> None:
        self.action_next_choice(-1)

    def action_toggle_choice(self) -> None:
        if (draft := self._draft()) and draft.field and draft.pointer is not None:
            draft.pick(draft.pointer)

    def action_words(self) -> None:
        # Even where they can go nowhere, or the words that follow would be taken as commands.
        if self.desk.draft:
            self.desk.draft.begin_typing()

    def action_next_field(self, step: int = 1) -> None:
        if draft := self._draft():
            draft.go(draft.stop + step)

    def action_previous_field(self) -> None:
        self.action_next_field(-1)

    def action_send(self) -> None:
        if draft := self.desk.confirm():
            self.app.run_worker(self.desk.send(draft, self._sent))

    def action_next_request(self, step: int = 1) -> None:
        if (
            (draft := self.desk.draft)
            and draft.question.fields
            and 0 <= draft.stop + step <= draft.last_stop
            and self._draft()
        ):
            draft.go(draft.stop + step)
        else:
            self.desk.step(step)

    def action_previous_request(self) -> None:
        self.action_next_request(-1)

    def action_read_on(self) -> None:
        self._body.action_page_down()

    def action_read_back(self) -> None:
        self._body.action_page_up()

    def action_dismiss(self) -> None:
        self.desk.dismiss()

    def action_leave(self) -> None:
        self.desk.select(None)

    def action_locate(self) -> None:
        if selected := self.desk.selected:
            self.desk.select(None)
            self._stage.locate(selected.row)

    def action_attention(self) -> None:
        if self.app.setup.intake.starting and not self.desk.pending:
            raise UserError("Still loading: requests can be answered once the backlog is in.")
        if not self.desk.open():
            raise UserError("Nobody is waiting.")

    def action_undismiss(self) -> None:
        self._viewer.queue.dismissed.clear()

    def _draft(self) -> Draft | None:
        return self.desk.editable_draft(self.app.keystrokes.time)

    def _select(self, pending: Pending | None) -> None:
        self.desk.select(pending)
        self._changed()

    def _sent(self) -> None:
        if self.desk.selected and self.desk.is_under_way(self.desk.selected.ask):
            self.desk.select(None)
        self._changed()

    def _changed(self) -> bool:
        self.post_message(self.Changed())
        return True

    def _drawn(self, shown: Pending | None) -> None:
        is_readable = self.screen.is_current and self._body.region.y < self.app.size.height - 1
        self.desk.mark_drawn(shown if is_readable else None)

    def _rule(self, unlisted: list[Pending], width: int) -> Line:
        waiting = self.desk.waiting
        over = len(self.desk.pending) - waiting
        role = "waiting" if self.desk.selected else "faint"
        title = [("─ ", role), (f"Attention ({waiting:,})", "waiting bold" if waiting else "dim")]
        line = [*title, (f" · {over:,} over " if over else " ", "dim")]
        if others := Counter(p.ask.session.agent for p in unlisted if not p.is_dead):
            names = (one_line(agent, 30) + f" ×{n}" * (n > 1) for agent, n in others.most_common(9))
            line += [("─ ", role), (f"also {', '.join(names)} ", "dim")]
        return ink.fit(line, width, ("─", role))

    def _heading(self, pending: Pending, width: int) -> Line:
        desk, viewer = self.desk, self._viewer
        attempt = desk.attempt(pending.ask)
        is_selected = desk.selected is not None and desk.selected.ask == pending.ask
        status = _PHASES[attempt.phase] if attempt else []
        line = card.heading(pending, viewer.moment, viewer.now, status, width - 4)
        marker = (
            (" ▶ ", "waiting") if is_selected else (" ? ", "dim" if pending.is_dead else "waiting")
        )
        return [
            (text, f"{role} @request:{pending.request.asked}") for text, role in (marker, *line)
        ]

    def _controls(self, shown: Pending, width: int, most: int) -> list[Line]:
        desk = self.desk
        attempt, obstacle = desk.attempt(shown.ask), desk.obstacle(shown.ask)
        draft = desk.draft or Draft(shown.question)
        can_draft = desk.can_draft
        lines, wanted = card.controls(draft, width, is_active=can_draft)
        if desk.selected is None and shown.question.fields:
            lines = []
        top = max(min(wanted - most // 2, len(lines) - most), 0)
        more = [[("   ↓ more", "dim")]] if top + most < len(lines) else []
        said = desk.message or (attempt.detail if attempt else "")
        if obstacle and not can_draft:
            said = ""
        note = ink.joined(
            [[(said, "failed")] if said else [], [(str(obstacle), "dim")] if obstacle else []],
            (" ", ""),
        )
        notes = ink.wrap(note, width - 4) if note else ()
        return [*lines[top : top + most], *more, *([("   ", ""), *line] for line in notes)]
