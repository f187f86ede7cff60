"""The requests that wait for a person, whatever is folded or filtered; and those decided."""

from typing import NamedTuple

from aep_tui.model.reading.moment import Moment
from aep_tui.model.reading.rows import Request, Row
from aep_tui.model.session import Session
from aep_tui.protocol.question import Question


class Ask(NamedTuple):
    """A request's identity."""

    session: Session
    id: str


class Pending(NamedTuple):
    ask: Ask
    request: Request
    question: Question
    is_dead: bool
    """Nobody is waiting for it, so it is not counted, marked or answered."""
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


class Queue:
    def __init__(self, moment: Moment) -> None:
        self.dismissed: set[Ask] = set()
        self._moment = moment
        self._questions: dict[int, Question] = {}

    def pending(self, now: float) -> list[Pending]:
        moment, known, self._questions = self._moment, self._questions, {}
        listed = []
        for request in moment.open_requests():
            index, ask = request.asked, Ask(request.key.session, request.id)
            question = known.get(index) or Question.of(moment.journal.record(index))
            self._questions[index] = question
            if ask not in self.dismissed and not request.is_spare_copy:
                is_dead = self._is_dead(request, question, now)
                call = None if request.is_prompt else request.call  # a prompt says it all itself
                head = call.key.head if call else None
                listed.append(Pending(ask, request, question, is_dead, head))
        return sorted(listed, key=lambda card: card.order)

    def _is_dead(self, request: Request, question: Question, now: float) -> bool:
        """The one place that says so: it has expired, or its run or session has ended."""
        return question.has_expired(request.key.session.clock(now)) or request.is_cut_off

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
