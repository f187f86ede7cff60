"""The requests that wait for a person, whatever is folded or filtered; and those decided."""

from typing import NamedTuple

from aep_tui.model.reading.moment import Moment, Row
from aep_tui.model.session import Session
from aep_tui.model.storage.request import Request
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
    """It has expired or its run or session has ended, so nobody is waiting for it."""
    call: int | None
    """The request of the tool call that it is about."""

    @property
    def content(self) -> tuple[Ask, int | None]:
        """What its card shows. The call can arrive after the request."""
        return self.ask, self.call

    @property
    def row(self) -> Row:
        return Row(self.ask.session, self.request.run.name, self.request.head)


class Queue:
    def __init__(self, moment: Moment) -> None:
        self.dismissed: set[Ask] = set()
        self._moment = moment
        self._questions: dict[int, Question] = {}

    def pending(self, now: float) -> list[Pending]:
        """Oldest first, and the dead after the living."""
        moment, known, self._questions = self._moment, self._questions, {}
        listed = []
        for session, requests in moment.asking.items():
            for request in requests:
                index, ask = request.asked, Ask(session, request.id)
                question = known.get(index) or Question.of(moment.journal.record(index))
                self._questions[index] = question
                if ask not in self.dismissed and not moment.is_twin(session, request):
                    has_expired = question.has_expired(session.clock(now))
                    is_dead = has_expired or moment.is_cut_off(session, request)
                    call = request.call[0].heads[request.call[1]] if request.call else None
                    listed.append(Pending(ask, request, question, is_dead, call))
        return sorted(listed, key=lambda p: (p.is_dead, p.question.asked_at or 0, p.request.asked))

    def under(self, row: Row, cards: list[Pending]) -> Pending | None:
        """The request on a row, or about it; else the oldest inside its run or its session."""
        moment = self._moment
        found = moment.resolve(row)
        places = [(card, moment.row_for(card.row)) for card in cards]
        for card, place in places:
            if row in (place, card.row) or (found and card.request.call == found):
                return card
        inside = set(moment.hierarchy.descendants(row.session, row.run))
        for card, place in places:
            is_own = place.session is row.session and row.run in (None, place.run)
            if not card.is_dead and (is_own or place.session in inside):
                return card
        return None
