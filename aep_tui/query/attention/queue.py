"""The requests that wait for a person, whatever is folded or filtered; and those decided."""

from typing import NamedTuple

from aep_tui.model.reading.moment import Moment
from aep_tui.model.reading.rows import Request, Row
from aep_tui.model.session import Session
from aep_tui.model.standing import Section
from aep_tui.model.state import State
from aep_tui.protocol.question import Question
from aep_tui.query.memory import Memory, request_key
from aep_tui.query.states import States


class Ask(NamedTuple):
    """A request's identity."""

    session: Session
    id: str


class Pending(NamedTuple):
    ask: Ask
    request: Request
    question: Question
    is_dead: bool
    """It has expired, or its run, session or agent has ended, so nobody is waiting for it."""
    call: int | None
    """The request of the tool call that it is about."""

    @property
    def content(self) -> tuple[Ask, int | None]:
        """What its card shows. The call can arrive after the request."""
        return self.ask, self.call

    @property
    def order(self) -> tuple[bool, float, int]:
        """Oldest first, and the dead after the living."""
        return self.is_dead, self.question.asked_at or 0, self.request.asked

    @property
    def row(self) -> Row:
        return self.request.key


def stands_in(request: Request, question: Question) -> bool:
    """Whether it is the viewer's own card for an agent with no hook. Its prompt is only advice."""
    return not question.takes_commands and request.is_prompt


class Queue:
    def __init__(self, moment: Moment, states: States | None = None) -> None:
        """With `states`, the requests of an agent that has gone are over, and in time left out."""
        self._states = states
        self._memory = states.memory if states else Memory()
        self._moment = moment
        self._questions: dict[int, tuple[Question, str]] = {}
        """Of the open requests, each with the key that it is dismissed under."""
        self.dismissed: list[Session] = []
        """Whose open requests were last left out for that."""

    def dismiss(self, card: Pending) -> None:
        self._memory.dismissed.put(self._read(card.request.asked)[1], True)
        self._memory.on_change()

    def undismiss(self) -> None:
        """Only those that are open here, and not those of other sources."""
        for _, key in self._questions.values():
            if self._memory.dismissed.get(key):
                self._memory.dismissed.put(key, False)
        self._memory.on_change()

    def _read(self, index: int) -> tuple[Question, str]:
        question, event = (
            Question.of(self._moment.journal.record(index)),
            self._moment.journal.event(index),
        )
        return question, request_key(event, event.epoch, event.seq, question.prompt)

    def pending(self, now: float) -> list[Pending]:
        moment, known, self._questions = self._moment, self._questions, {}
        listed, self.dismissed = [], []
        for request in moment.open_requests():
            index, ask = request.asked, Ask(request.key.session, request.id)
            question, key = self._questions[index] = known.get(index) or self._read(index)
            # A viewer that quits leaves such a card open in its recording.
            if stands_in(request, question) and (call := request.call) and call.end:
                continue
            gone = self._gone(ask.session)
            if self._memory.dismissed.get(key):
                self.dismissed.append(ask.session)
            elif not (request.is_spare_copy or gone is Section.EARLIER):
                has_expired = question.has_expired(ask.session.clock(now))
                is_dead = has_expired or request.is_cut_off or gone is not None
                call = None if request.is_prompt else request.call  # a prompt says it all itself
                head = call.key.head if call else None
                listed.append(Pending(ask, request, question, is_dead, head))
        return sorted(listed, key=lambda card: card.order)

    def _gone(self, session: Session) -> Section | None:
        """Where its agent is in the table, if that has gone."""
        states = self._states
        if states and states.has_left_work(session) and states.of(session).state is State.GONE:
            return states.of(states.top(session)).section
        return None

    def under(self, row: Row, cards: list[Pending]) -> Pending | None:
        """The request on a row, or about it; else the oldest inside its run or its session."""
        moment = self._moment
        places = [(card, moment.row_for(card.row)) for card in cards]
        for card, place in places:
            if row in (place, card.row) or ((call := card.request.call) and call.key == row):
                return card
        inside = set(moment.hierarchy.descendants(row.session, row.run))
        for card, place in places:
            is_own = place.session is row.session and row.run in (None, place.run)
            if not card.is_dead and (is_own or place.session in inside):
                return card
        return None
