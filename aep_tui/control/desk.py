"""Where a person answers: which request is selected, its draft, and when a key may send it."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from time import monotonic

from aep_tui.control.draft import Draft
from aep_tui.control.keystrokes import BURST_SECONDS, PASTED, Keystrokes
from aep_tui.control.outbox import Attempt, Outbox
from aep_tui.control.rules import Blocked, NotYet
from aep_tui.errors import UserError
from aep_tui.protocol.event import Record
from aep_tui.view.queue import Ask, Pending
from aep_tui.view.viewer import Viewer

_REACTION_SECONDS = 1.0
"""How long keys may still be meant for a card that has just gone or changed by itself."""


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
        self._drawn: Hashable = None
        self._drawn_at = 0.0
        self._wary_until = 0.0
        self._is_answering_nothing = False

    @property
    def card(self) -> Pending | None:
        """The request that is spread out: the selected one, or else the one that `a` selects."""
        unanswered = (pending for pending in self.pending if not self.is_under_way(pending.ask))
        return self.selected or next(unanswered, None)

    @property
    def draft(self) -> Draft | None:
        return self._drafts.get(self.selected.ask) if self.selected else None

    @property
    def waiting(self) -> int:
        return sum(not pending.is_dead for pending in self.pending)

    @property
    def has_drawn(self) -> bool:
        return self._drawn is not None

    def refresh(self, *, is_starting: bool) -> None:
        pending = self._viewer.queue.pending(self._viewer.now)
        if is_starting:  # most of a backlog's requests closed long ago
            known = {one.ask for one in self.pending}
            pending = [one for one in pending if one.ask in known]
        before, was_open = self.card, self.selected is None or self.selected in self.pending
        self.pending, asks = pending, {one.ask: one for one in pending}
        is_open = before is not None and before.ask in asks
        if self.selected:
            self.selected = asks.setdefault(self.selected.ask, self.selected)
        if self._viewer.is_present:
            self._drafts = {ask: draft for ask, draft in self._drafts.items() if ask in asks}
        if before is None or not was_open or self.is_under_way(before.ask):
            return
        is_same = is_open and self.card is not None and self.card.content == before.content
        if not is_same and before.ask not in self._viewer.queue.dismissed:
            self._wary_until = monotonic() + _REACTION_SECONDS
            if self.draft:
                self.draft.unpick()

    def mark_drawn(self, card: Pending | None) -> None:
        """This card is now on the screen. Keys read before now were not meant for it."""
        if (content := card and card.content) != self._drawn:
            self._drawn, self._drawn_at = content, monotonic()

    def attempt(self, ask: Ask) -> Attempt | None:
        if isinstance(self._outbox, str) or not self._viewer.is_present:
            return None
        return self._outbox.answers.get(ask)

    def is_under_way(self, ask: Ask) -> bool:
        attempt = self.attempt(ask)
        return attempt is not None and attempt.is_under_way

    def obstacle(self, ask: Ask) -> UserError | None:
        """Why this request cannot be answered now."""
        if isinstance(self._outbox, str):
            return Blocked(self._outbox)
        if not self._viewer.is_present:
            return Blocked("This is the past: return to the present to answer.")
        try:
            self._outbox.check(*ask)
        except UserError as error:
            return error
        return None

    @property
    def can_draft(self) -> bool:
        """An obstacle that may pass stops only the sending. It must never eat a keystroke."""
        return self.selected is not None and isinstance(
            self.obstacle(self.selected.ask), NotYet | None
        )

    def select(self, pending: Pending | None) -> None:
        if self.selected and self.draft:
            attempt = self.attempt(self.selected.ask)
            if not (attempt and attempt.answer == self.draft.answer()):
                self.draft.unpick()  # or it would lie in wait for a stray Enter
        self.selected, self.message = pending, ""
        if pending and pending.ask not in self._drafts:
            self._drafts[pending.ask] = Draft(pending.question)
        if self.draft:
            self.draft.go(0)
            self.draft.is_typing &= self.can_draft

    def step(self, step: int) -> None:
        asks = [pending.ask for pending in self.pending]
        if self.selected and self.selected.ask in asks:
            self.select(
                self.pending[min(max(asks.index(self.selected.ask) + step, 0), len(asks) - 1)]
            )
        elif self.pending:
            self.select(self.pending[0])

    def absorbs(self, typed_at: float) -> bool:
        """Whether a key is part of an answer to a card that has just gone or changed.

        Such keys must not be taken as commands, for as long as they keep coming.
        """
        if typed_at >= self._wary_until or not (self.selected or self._is_answering_nothing):
            self._is_answering_nothing = False
            return False
        self._wary_until = max(self._wary_until, typed_at + _REACTION_SECONDS / 2)
        self.editable_draft(typed_at)
        return True

    def open(self) -> bool:
        """Select the card that is showing, if there is one."""
        self.select(None)
        self.select(self.card)
        self._is_answering_nothing = self.selected is None
        return self.selected is not None

    def editable_draft(self, typed_at: float) -> Draft | None:
        """The draft, if a key read at that time may change it."""
        if self.selected is None or self.draft is None:
            return None
        is_early = self._drawn != self.selected.content or typed_at < max(
            self._drawn_at, self._wary_until
        )
        self.message = (
            "This request has only just appeared: read it, then answer." if is_early else ""
        )
        if self.can_draft and not is_early:
            return self.draft
        self.draft.unpick()
        self.draft.has_lost_keys |= self.draft.is_typing
        return None

    def dismiss(self) -> None:
        if self.selected:
            self._viewer.queue.dismissed.add(self.selected.ask)
            if isinstance(self._outbox, Outbox):
                for channel in self._outbox.rules.carriers(self.selected.ask.session):
                    channel.give_up()
            self.select(None)

    def confirm(self) -> Draft | None:
        """Enter was pressed. Return the draft if it is to be sent, or else say why not."""
        draft = self.editable_draft(self._keystrokes.time)
        if draft is None or self.selected is None or self.is_confirming:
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
        if self.obstacle(self.selected.ask):
            self.message = "Nothing was sent."
        elif draft.has_lost_keys:
            draft.has_lost_keys = False
            self.message = "Some keys were ignored: check the answer, then press Enter again."
        else:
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
