"""The requests before a person: which one is spread out, each one's draft, and what stops it."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Coroutine, Hashable

from aep_tui.control.draft import Draft
from aep_tui.control.marks import Listing, Marks, is_plain_permission, option_for
from aep_tui.control.outbox import Attempt, Outbox, Phase
from aep_tui.control.rules import AnsweredElsewhere, Blocked, NotYet
from aep_tui.control.sight import Surprise
from aep_tui.control.states import Aim, Turn
from aep_tui.errors import UserError
from aep_tui.model.reading.rows import Row
from aep_tui.model.session import Session
from aep_tui.protocol.event import Record, waits_for_viewers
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
        self.marks = Marks()
        self._by_ask: dict[Ask, Pending] = {}
        self._anchor = False, 0.0, 0
        """Where the selected one stood in the order when it was selected."""
        self._viewer = viewer
        self._outbox = outbox
        self._spawn = spawn
        self._near: Row | None = None
        self._placed: Row | None = None
        """The last row that the cursor was put on, though it may have left the table since."""
        self._drafts: dict[Ask, Draft] = {}
        self._passed: set[Ask] = set()
        """Those that the person has stepped off since they came to the queue."""
        self._shown: Pending | None = None
        self._order: list[Ask] = []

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
    def content(self) -> Hashable:
        """What must have reached the terminal for a key to count. A rule may be cut short until it
        is picked, and a list until its last page."""
        if listing := self.marks.listing:
            return listing, listing.is_whole
        shown, draft = self.shown, self.draft
        return shown and (shown.content, bool(draft and draft.adds_rule))

    @property
    def place(self) -> int:
        """Of the selected request in the queue; once that has closed or died, where it was."""
        return bisect_left(self.pending, self._anchor, key=lambda card: card.order)

    @property
    def draft(self) -> Draft | None:
        if self.marks.listing:
            return self.marks.listing.draft
        return self._drafts.get(self.selected.ask) if self.selected else None

    @property
    def waiting(self) -> int:
        return sum(not card.is_dead for card in self.pending)

    @property
    def can_draft(self) -> bool:
        """An obstacle that may pass stops only the sending. It must never eat a keystroke."""
        if self.marks.aim is not Aim.CARD:
            return self.marks.aim is Aim.LIST
        return self.selected is not None and isinstance(
            self.obstacle(self.selected.ask), NotYet | None
        )

    def refresh(self, near: Row | None, *, is_starting: bool) -> list[Surprise]:
        """Return what has changed by itself."""
        pending = self._viewer.queue.pending(self._viewer.now)
        for asker in self._viewer.queue.dismissed:  # perhaps by another viewer, or on another link
            self._let_go(asker)
        if is_starting:  # most of a backlog's requests closed long ago
            known = {card.ask for card in self.pending}
            pending = [card for card in pending if card.ask in known]
        self.pending = pending
        self._by_ask = cards = {card.ask: card for card in pending}
        if self.selected:
            self.selected = cards.get(self.selected.ask, self.selected)
        if self._viewer.is_present:
            kept = cards.keys() | ({self.selected.ask} if self.selected else set())
            self._drafts = {ask: draft for ask, draft in self._drafts.items() if ask in kept}
        # A move to another row is the person's doing, so it is taken in only after the comparison.
        self._near = near if near in (None, self._placed) else self._near
        before, now, order = self._shown, self.shown, self._order
        has_changed = before is not None and not (
            now and now.ask in cards and now.content == before.content
        )
        self._near, self._placed = near, near or self._placed
        self._remember()
        aim = self.marks.aim
        if listing := self.marks.listing:
            self._review(listing)
            return []
        if self._viewer.is_present:
            self.marks.put(a for a in self.marks.asks if a in cards and not cards[a].is_dead)
        surprises = {
            Surprise.CARD: has_changed or self.marks.aim is not aim,
            Surprise.ORDER: self._order[: len(order)] != order,
            Surprise.ARRIVAL: order and not set(order).issuperset(self._order),
        }
        return [kind for kind, has_happened in surprises.items() if has_happened]

    def select(self, card: Pending | None) -> None:
        self.marks.turn(Turn.BACK)
        if self.selected and self.draft:
            attempt = self.attempt(self.selected.ask)
            if not (attempt and attempt.answer == self.draft.answer()):
                self.draft.unpick()  # or it would lie in wait for a stray Enter
        self.selected = card
        if card is None:
            self._passed.clear()
        else:
            self._anchor = card.order
            self._drafts.setdefault(card.ask, Draft(card.question))
        if self.draft:
            self.draft.go(0)
            self.draft.is_typing &= self.can_draft
        self._remember()

    def beside(self, step: int) -> Pending | None:
        if self.selected:
            self._passed.add(self.selected.ask)
        following = bisect_right(self.pending, self._anchor, key=lambda card: card.order)
        place = following if step > 0 else max(self.place - 1, 0)
        return self.pending[min(place, len(self.pending) - 1)] if self.pending else None

    def after_answer(self) -> Pending | None:
        """The next request that was not skipped. With only skipped ones left, the same one."""
        place = self.place  # after an answer for many, the selected one may still be waiting
        others = list(filter(self._needs_an_answer, self.pending[place:] + self.pending[:place]))
        fresh = (c for c in others if c.ask not in self._passed and c.question.takes_commands)
        return next(fresh, self.selected if others else None)

    def mark(self) -> None:
        """Mark the selected request, or unmark it. Raises UserError if it cannot be marked."""
        assert self.selected
        if self.selected.ask not in self.marks.asks and (why := self._why_alone(self.selected)):
            raise Blocked(why)
        self.marks.put(self.marks.asks ^ {self.selected.ask})

    def mark_all(self) -> None:
        """Or none, if they are all marked."""
        if not (able := {card.ask for card in self.pending if not self._why_alone(card)}):
            raise Blocked("None of these can be answered together with others.")
        self.marks.put(() if able <= self.marks.asks else able)

    def send_listed(self, listing: Listing) -> None:
        """What could not be sent is in `left_out` afterwards."""
        meaning = listing.draft.option
        assert meaning
        self._review(listing)
        for card in listing.standing:
            try:
                self.send(card.ask, {"option": option_for(card.question, meaning)})
            except UserError as error:
                listing.left_out[card.ask] = str(error)
        self._passed -= self.marks.asks
        self.marks.turn(Turn.SENT)

    def dismiss(self) -> None:
        if self.selected:
            self._viewer.queue.dismiss(self.selected)
            self.pending = [card for card in self.pending if card.ask != self.selected.ask]
            self.marks.put(self.marks.asks - {self.selected.ask})
            self._let_go(self.selected.ask.session)

    def _let_go(self, asker: Session) -> None:
        if waits_for_viewers(asker.source) and isinstance(self._outbox, Outbox):
            for channel in self._outbox.rules.carriers(asker):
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
        # An agent that seems to have gone may only have stopped its heartbeats in order to wait.
        return Blocked("Its run has ended.") if request.is_cut_off else None  # by its parent's word

    def _why_alone(self, card: Pending) -> str:
        """Why it cannot be answered along with others, if it cannot."""
        obstacle, attempt = self.obstacle(card.ask), self.attempt(card.ask)
        if not isinstance(obstacle, NotYet | None):
            return str(obstacle)
        if card.is_dead:
            return "Its agent seems to have gone, so answer it by itself."
        if attempt and attempt.phase is Phase.SILENT:
            return "An earlier answer to this may have been applied, so answer it by itself."
        is_plain = is_plain_permission(card.question)
        return "" if is_plain else "Only a permission with a plain Allow and Deny can be marked."

    def _review(self, listing: Listing) -> None:
        for listed in listing.standing:
            card = self._by_ask.get(listed.ask)
            if card is None or card.is_dead:
                listing.left_out[listed.ask] = "It no longer waits."
            elif (card.content, card.question) != (listed.content, listed.question):
                listing.left_out[listed.ask] = "It changed after it was listed."

    def _needs_an_answer(self, card: Pending) -> bool:
        return not (card.is_dead or self.is_under_way(card.ask) or self.is_answered_elsewhere(card))

    def _remember(self) -> None:
        """Only a card that could still be answered is one that keys can be meant for."""
        shown = self.shown
        self._shown = shown if shown and self.is_unanswered(shown) else None
        self._order = [c.ask for c in self.pending if not (c.is_dead or self.is_under_way(c.ask))]
