"""Where a person answers: which request is selected, its draft, and when a key may send it."""

import asyncio
from collections.abc import Callable, Coroutine
from time import monotonic

from aep_tui.control.draft import Draft
from aep_tui.control.keystrokes import BURST_SECONDS, PASTED, Keystrokes
from aep_tui.control.outbox import Attempt, Outbox
from aep_tui.errors import UserError
from aep_tui.protocol.event import Record
from aep_tui.view.queue import Ask, Pending
from aep_tui.view.viewer import Viewer

_REACTION_SECONDS = 1.0
"""How long keys may still be meant for a card that has just gone by itself."""


class Desk:
    def __init__(self, viewer: Viewer, outbox: Outbox | str, keystrokes: Keystrokes) -> None:
        """In place of an outbox, a sentence that says why there is none."""
        self.pending: list[Pending] = []
        self.selected: Pending | None = None
        """Only the person changes this. It stays even when the request has closed."""
        self.message = ""
        self.is_confirming = False
        """Between an Enter and the moment that it proves not to be part of a paste."""
        self._viewer = viewer
        self._outbox = outbox
        self._keystrokes = keystrokes
        self._drafts: dict[Ask, Draft] = {}
        self._drawn: Ask | None = None
        self._drawn_at = 0.0
        self._left: Ask | None = None
        """The card that the person has just put away, until another is drawn."""

    @property
    def card(self) -> Pending | None:
        """The request that is spread out: the selected one, or else the one that `a` selects."""
        unanswered = (pending for pending in self.pending if not self.is_under_way(pending.ask))
        return self.selected or next(unanswered, None)

    @property
    def draft(self) -> Draft | None:
        return self._drafts.get(self.selected.ask) if self.selected else None

    def refresh(self, pending: list[Pending]) -> None:
        self.pending = pending
        asks = {one.ask: one for one in pending}
        if self.selected:
            self.selected = asks.get(self.selected.ask, self.selected)
            asks[self.selected.ask] = self.selected
        if self._viewer.is_present:
            self._drafts = {ask: draft for ask, draft in self._drafts.items() if ask in asks}

    def mark_drawn(self, ask: Ask | None) -> None:
        """This card is now on the screen. Keys read before now were not meant for it."""
        if ask == self._drawn:
            return
        slipped_in = self._drawn not in (None, self._left) and self.selected is None
        self._drawn, self._drawn_at = ask, monotonic() + slipped_in * _REACTION_SECONDS
        self._left = None

    def attempt(self, ask: Ask) -> Attempt | None:
        if isinstance(self._outbox, str) or not self._viewer.is_present:
            return None
        return self._outbox.answers.get(ask)

    def is_under_way(self, ask: Ask) -> bool:
        attempt = self.attempt(ask)
        return attempt is not None and attempt.is_under_way

    def obstacle(self, ask: Ask) -> str | None:
        """Why this request cannot be answered now."""
        if isinstance(self._outbox, str):
            return self._outbox
        if not self._viewer.is_present:
            return "This is the past: return to the present to answer."
        try:
            self._outbox.check(*ask)
        except UserError as error:
            return str(error)
        return None

    def select(self, pending: Pending | None) -> None:
        if self.selected and self.draft:
            self._left = self.selected.ask
            if not self.attempt(self._left):  # a pick does not lie in wait for a stray Enter
                self.draft.picks.pop(self.draft.last_stop, None)
        self.selected, self.message = pending, ""
        if pending and pending.ask not in self._drafts:
            self._drafts[pending.ask] = Draft(pending.question)
        if self.draft:
            self.draft.go(0)
            self.draft.is_typing &= bool(pending and self.obstacle(pending.ask) is None)

    def step(self, step: int) -> None:
        asks = [pending.ask for pending in self.pending]
        if self.selected and self.selected.ask in asks:
            self.select(
                self.pending[min(max(asks.index(self.selected.ask) + step, 0), len(asks) - 1)]
            )
        elif self.pending:
            self.select(self.pending[0])

    def editable_draft(self, typed_at: float) -> Draft | None:
        """The draft, if a key read at that time may change it."""
        if self.selected is None or self.obstacle(self.selected.ask):
            return None
        if self._drawn != self.selected.ask or typed_at < self._drawn_at:
            self.message = "This request has only just appeared: read it, then answer."
            return None
        self.message = ""
        return self.draft

    def dismiss(self) -> None:
        if self.selected:
            self._viewer.queue.dismissed.add(self.selected.ask)
            self.select(None)

    def confirm(self) -> Draft | None:
        """Enter was pressed. Return the draft if it is to be sent, or else say why not."""
        draft = self.editable_draft(self._keystrokes.time)
        if draft is None or self.is_confirming:
            return None
        if draft.field:
            fault = draft.field.fault(draft.value(draft.stop))
            self.message = f"This field {fault}." if fault else ""
            draft.go(draft.stop + (fault is None))
            return None
        try:
            draft.question.check(draft.answer())
        except UserError as error:
            self.message = str(error)
            draft.is_typing &= not draft.question.options
            return None
        self.message = self._keystrokes.doubt() or ""
        return None if self.message else draft

    def send(self, draft: Draft, started: Callable[[], None]) -> Coroutine[None, None, None]:
        """Send what `confirm` let through, as it is at this instant."""
        assert self.selected
        burst, self.is_confirming = self._keystrokes.burst, True
        return self._send(self.selected.ask, draft.answer(), burst, len(burst), started)

    async def _send(
        self, ask: Ask, answer: Record, burst: list[str], length: int, started: Callable[[], None]
    ) -> None:
        assert isinstance(self._outbox, Outbox)
        await asyncio.sleep(BURST_SECONDS * 2)
        self.is_confirming = False
        try:
            if set(burst[length:]) - {burst[length - 1]}:  # text came right after that Enter
                raise UserError(PASTED)
            attempt = self._outbox.prepare(*ask, answer)
        except UserError as error:
            self.message = "" if self.is_under_way(ask) else str(error)
            started()
            return
        started()
        await self._outbox.deliver_answer(attempt, ask.id)
