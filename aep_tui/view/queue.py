"""The requests that wait for a person, whatever is folded or filtered; and those decided."""

from collections.abc import Generator
from typing import NamedTuple

from aep_tui.model.request import Request
from aep_tui.model.session import Session
from aep_tui.protocol.event import dig
from aep_tui.protocol.question import Question
from aep_tui.text import one_line
from aep_tui.view.moment import Moment, Row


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
                if ask not in self.dismissed:
                    is_dead = moment.is_cut_off(session, request) or question.has_expired(now)
                    call = request.call[0].heads[request.call[1]] if request.call else None
                    listed.append(Pending(ask, request, question, is_dead, call))
        return sorted(listed, key=lambda p: (p.is_dead, p.question.asked_at or 0, p.request.asked))


def decided(moment: Moment) -> Generator[float, None, list[Row]]:
    """Requests that no longer wait, in the order in which they stopped."""
    rows: dict[int, Row] = {}
    sessions = [session for session in moment.store.sessions if moment.exists(session)]
    for done, session in enumerate(sessions):
        for request in moment.fold(session).requests.values():
            if (settled := min(request.answered, request.closed)) < moment.upto:
                rows[settled] = Row(session, request.run.name, request.head)
        yield done / len(sessions)
    return [rows[settled] for settled in sorted(rows)]


def answerer(moment: Moment, session: Session, request: Request) -> str:
    """Who answered: whom the agent names, else whoever sent the command that it acted on."""
    if request.answered >= moment.upto:
        return ""
    answered = moment.journal.record(request.answered)
    if by := dig(answered, "data", "by"):
        return one_line(str(by), 60)
    commands = (moment.gist(index).event for index in moment.family.commands_to(session))
    return next((one_line(c.agent, 60) for c in commands if c.id == answered.get("cause")), "")
