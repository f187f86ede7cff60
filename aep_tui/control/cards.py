"""The requests before a person: which one is spread out, each one's draft, and what stops it."""

from collections.abc import Callable, Coroutine

from aep_tui.control.draft import Draft
from aep_tui.control.outbox import Attempt, Outbox
from aep_tui.control.rules import AnsweredElsewhere, Blocked, NotYet
from aep_tui.errors import UserError
from aep_tui.model.reading.rows import Row
from aep_tui.protocol.event import Record
from aep_tui.query.attention.queue import Ask, Pending
from aep_tui.query.viewer import Viewer


class Cards:
    def __init__(
        self,
        viewer: Viewer,
        outbox: Outbox | str,
        spawn: Callable[[Coroutine[None, None, None]], object],
    ) -> None:
        """In place of an outbox, a sentence that says why there is none."""
        self.pending: list[Pending] = []
        self.selected: Pending | None = None
        """Only the person changes this. It stays even when the request has closed."""
        self._viewer = viewer
        self._outbox = outbox
        self._spawn = spawn
        self._near: Row | None = None
        self._drafts: dict[Ask, Draft] = {}
        self._passed: set[Ask] = set()
        """Those that the person has stepped off since they came to the queue."""
        self._shown: Pending | None = None

    @property
    def suggested(self) -> Pending | None:
        """The request under the cursor, or else the oldest."""
        unsent = [card for card in self.pending if not self.is_under_way(card.ask)]
        near = self._viewer.queue.under(self._near, unsent) if self._near else None
        return near or next(filter(self._needs_an_answer, unsent), next(iter(unsent), None))

    @property
    def shown(self) -> Pending | None:
        """The request that is spread out: the selected one, or else the one that `a` selects."""
        return self.selected or self.suggested

    @property
    def draft(self) -> Draft | None:
        return self._drafts.get(self.selected.ask) if self.selected else None

    @property
    def waiting(self) -> int:
        return sum(not card.is_dead for card in self.pending)

    @property
    def can_draft(self) -> bool:
        """An obstacle that may pass stops only the sending. It must never eat a keystroke."""
        return self.selected is not None and isinstance(
            self.obstacle(self.selected.ask), NotYet | None
        )

    def refresh(self, near: Row | None, *, is_starting: bool) -> bool:
        """Return whether the card that was shown has gone or changed by itself."""
        pending = self._viewer.queue.pending(self._viewer.now)
        if is_starting:  # most of a backlog's requests closed long ago
            known = {card.ask for card in self.pending}
            pending = [card for card in pending if card.ask in known]
        self.pending, cards = pending, {card.ask: card for card in pending}
        if self.selected:
            self.selected = cards.get(self.selected.ask, self.selected)
        if self._viewer.is_present:
            kept = cards.keys() | ({self.selected.ask} if self.selected else set())
            self._drafts = {ask: draft for ask, draft in self._drafts.items() if ask in kept}
        # The cursor's move is the person's doing, so it is taken in only after the comparison.
        self._near = self._near if near else None
        before, now = self._shown, self.shown
        has_changed = before is not None and not (
            now and now.ask in cards and now.content == before.content
        )
        self._near = near
        self._remember()
        return has_changed

    def select(self, card: Pending | None) -> None:
        if self.selected and self.draft:
            attempt = self.attempt(self.selected.ask)
            if not (attempt and attempt.answer == self.draft.answer()):
                self.draft.unpick()  # or it would lie in wait for a stray Enter
        self.selected = card
        if card is None:
            self._passed.clear()
        elif card.ask not in self._drafts:
            self._drafts[card.ask] = Draft(card.question)
        if self.draft:
            self.draft.go(0)
            self.draft.is_typing &= self.can_draft
        self._remember()

    def beside(self, step: int) -> Pending | None:
        place = self._place()
        if place is None:
            return next(iter(self.pending), None)
        self._passed.add(self.pending[place].ask)
        return self.pending[min(max(place + step, 0), len(self.pending) - 1)]

    def after_answer(self) -> Pending | None:
        """The next request that was not skipped. With only skipped ones left, the same one."""
        place = (self._place() or 0) + 1
        others = list(filter(self._needs_an_answer, self.pending[place:] + self.pending[:place]))
        fresh = (card for card in others if card.ask not in self._passed)
        return next(fresh, self.selected if others else None)

    def dismiss(self) -> None:
        if self.selected:
            self._viewer.queue.dismissed.add(self.selected.ask)
            self.pending = [card for card in self.pending if card.ask != self.selected.ask]
            if isinstance(self._outbox, Outbox):
                for channel in self._outbox.rules.carriers(self.selected.ask.session):
                    channel.give_up()

    def send(self, ask: Ask, answer: Record) -> None:
        """Raises UserError if it may not go."""
        if obstacle := self.obstacle(ask):
            raise obstacle
        assert isinstance(self._outbox, Outbox)
        self._spawn(self._outbox.deliver_answer(self._outbox.prepare(*ask, answer), ask.id))

    def attempt(self, ask: Ask) -> Attempt | None:
        if isinstance(self._outbox, str) or not self._viewer.is_present:
            return None
        return self._outbox.answers.get(ask)

    def is_under_way(self, ask: Ask) -> bool:
        attempt = self.attempt(ask)
        return attempt is not None and attempt.is_under_way

    def is_unanswered(self, card: Pending) -> bool:
        return card in self.pending and not self.is_under_way(card.ask)

    def is_answered_elsewhere(self, card: Pending) -> bool:
        return isinstance(self.obstacle(card.ask), AnsweredElsewhere)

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
        request = self._viewer.moment.rows(ask.session).request(ask.id)
        is_cut_off = request.is_cut_off  # by its parent's word
        return Blocked("Its run has ended.") if is_cut_off else None

    def _needs_an_answer(self, card: Pending) -> bool:
        return not (card.is_dead or self.is_under_way(card.ask) or self.is_answered_elsewhere(card))

    def _place(self) -> int | None:
        asks = [card.ask for card in self.pending]
        return (
            asks.index(self.selected.ask) if self.selected and self.selected.ask in asks else None
        )

    def _remember(self) -> None:
        """Only a card that could still be answered is one that keys can be meant for."""
        shown = self.shown
        self._shown = shown if shown and self.is_unanswered(shown) else None
