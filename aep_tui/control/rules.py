"""Whether a command may be sent, and on which channel.

Every sender asks here, and asks again just before the command leaves.
"""

import contextlib
import time
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache

from aep_tui.control.answered import Answer, Answered
from aep_tui.control.reply_file import ReplyFile
from aep_tui.errors import UserError
from aep_tui.feeds.channel import Channel
from aep_tui.feeds.intake import Delivery, Intake
from aep_tui.model.journal import NEVER
from aep_tui.model.session import Kind, Session
from aep_tui.model.state import State
from aep_tui.protocol.event import INSTRUCT, RESPOND, Event, is_foreign, verb_of
from aep_tui.protocol.question import Question
from aep_tui.protocol.servers import own_source, server_of
from aep_tui.text import one_line

_CLOSED = {
    State.ANSWERED: "This request has been answered.",
    State.DONE: "This request has been resolved.",
    State.TIMEOUT: "This request has timed out.",
}


class Blocked(UserError):
    """A command may not be sent. The message says why and, where it can, what would help."""

    status = 3


class NotYet(Blocked):
    """The obstacle may pass by itself, so an answer is still worth drafting."""


class AnsweredElsewhere(Blocked):
    """Somebody has sent an answer, which the agent has yet to act on."""

    def __init__(self, answers: list[Answer], answered: Answered) -> None:
        option = answers[-1].option
        said = f" with {one_line(option, 40)}" if option else ""
        fate = " The agent accepted it." if answers[-1].fate else ""
        super().__init__(
            f"Another viewer, or an earlier run of this one, has already answered this{said}.{fate}"
        )
        self._ids = [answer.id for answer in answers]
        self._answered = answered

    def overrule(self) -> None:
        self._answered.void.update(self._ids)


@dataclass
class _Traffic:
    """What has come in on one channel."""

    sources: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """By session name. Kept for good, since a rival may outlive its history."""
    requests: set[tuple[str, str]] = field(default_factory=set)


class Rules:
    def __init__(self, intake: Intake, reply_to: Channel | None = None) -> None:
        self._intake = intake
        self._store = intake.store
        self._reply_to = reply_to
        self._traffic: defaultdict[Channel, _Traffic] = defaultdict(_Traffic)
        self._one_way: dict[str, str | None] = {}
        """For each source that asked on a read-only channel, what to say of that."""
        self._evicted = 0
        self._question_at = lru_cache(256)(lambda i: Question.of(intake.store.journal.record(i)))
        self.answered = Answered(intake, reply_to.path if isinstance(reply_to, ReplyFile) else None)
        intake.on_delivery.append(self._note)

    def question(self, session: Session, request_id: str) -> Question:
        """What a request asks, provided that it still does."""
        request = session.requests.get(request_id)
        if request is None or request.asked == NEVER:
            raise Blocked("This request is no longer held.")
        if closed := _CLOSED.get(request.state(NEVER)):
            raise Blocked(closed)
        self._check_session(session)
        if session.is_cut_off(request):
            raise Blocked("Its run has ended.")
        question = self._question_at(request.asked)
        if question.has_expired(session.clock(time.time())):
            raise Blocked("This request has expired.")
        if not question.takes_commands:
            raise Blocked("The agent takes this answer only in its own interface.")
        if request.asked in self._store.collisions:
            raise Blocked("The agent gave this id to two events, so it might misapply an answer.")
        return question

    def request_event(self, session: Session, request_id: str) -> Event:
        return self._store.journal.event(session.requests[request_id].asked)

    def channel_for_answer(self, session: Session, request_id: str) -> Channel:
        question = self.question(session, request_id)
        if earlier := self.answered.earlier(self.request_event(session, request_id)):
            raise AnsweredElsewhere(earlier, self.answered)
        key = session.source, request_id
        channels = [c for c, traffic in self._traffic.items() if key in traffic.requests]
        if not channels and (server := server_of(session.source)):
            raise Blocked(
                f"There is no way back to this agent on {one_line(server, 60)}: it asked neither "
                "through a hook nor on a socket that is read with --reply-to source."
            )
        if not channels and self._reply_to:
            channels = [self._reply_to]
        if not (channels or self._intake.loading):  # a relay may be about to deliver it
            raise Blocked(
                self._one_way.get(session.source)
                or "There is no way back to this agent: add the relay that it is connected to, "
                "or use --reply-to."
            )
        channel = self._first_usable(channels, session, RESPOND, request_id)
        if question.is_secret and (obstacle := channel.obstacle_to_secrets()):
            raise Blocked(obstacle)
        return channel

    def channel_for_steering(self, session: Session, command_type: str) -> Channel:
        """All but an answer goes only where a roster says that it is accepted."""
        self._check_session(session)
        channels = [
            channel
            for channel in self.carriers(session)
            if any(command_type in (c.accepts or ()) for c in channel.claims(session.name) or ())
        ]
        if not channels:
            raise Blocked(f"No roster says that this agent accepts {command_type}.")
        return self._first_usable(channels, session, command_type)

    def instruction_type(self, session: Session) -> str:
        """The roster gives it, since a vendor's name need not be its agent's."""
        self._check_session(session)
        carriers = self.carriers(session)
        claims = (claim for channel in carriers for claim in channel.claims(session.name) or ())
        accepted = {name for claim in claims for name in claim.accepts or ()}
        if offered := [name for name in accepted if is_foreign(name) and verb_of(name) == INSTRUCT]:
            return own if (own := f"x.{session.agent}.{INSTRUCT}") in offered else min(offered)
        obstacles = filter(None, (channel.obstacle() for channel in carriers))
        raise Blocked(next(obstacles, "No roster says that this agent accepts instructions."))

    def _check_session(self, session: Session) -> None:
        if session.kind not in (Kind.SESSION, Kind.PROMPT):
            raise Blocked("This names no session, so a command has nowhere to go.")
        if session.has_ended:
            raise Blocked("The session has ended.")

    def _first_usable(
        self, channels: list[Channel], session: Session, kind: str, request_id: str | None = None
    ) -> Channel:
        if self._intake.loading or session.may_change(request_id):
            raise NotYet("Still loading: what comes next may show that this is over.")
        for channel in channels[:-1]:
            with contextlib.suppress(Blocked):
                return self._usable(channel, session, kind)
        return self._usable(channels[-1], session, kind)

    def _usable(self, channel: Channel, session: Session, command_type: str) -> Channel:
        name = one_line(session.name, 60)
        if self._has_rival(channel, session):
            raise Blocked(
                f"Another agent has used the session name {name}, and a command carries only "
                "that name. Answer in the agent itself."
            )
        if obstacle := channel.obstacle():
            raise NotYet(obstacle)
        match channel.claims(session.name):
            case None:
                pass
            case []:
                raise NotYet(f"The agent is not connected to {channel.name} by WebSocket just now.")
            case [claim] if claim.agent is None:
                raise Blocked(
                    "The connection that has this session did not name its agent in hello."
                )
            case [claim] if claim.agent == session.agent:
                if claim.accepts is not None and command_type not in claim.accepts:
                    raise Blocked(f"The agent does not accept {command_type}.")
            case _:
                raise NotYet(
                    f"Another connection to {channel.name} claims the session name {name}."
                )
        return channel

    def _has_rival(self, channel: Channel, session: Session) -> bool:
        """Whether another emitter with this session name could be at the far end."""
        traffic = self._traffic.get(channel)
        if traffic and traffic.sources.get(session.name, set()) - {session.source}:
            return True
        if not channel.is_shared:
            return False
        # One that is known to be on another channel is not. One known only from a file may be.
        rivals = (other for other in self._store.named(session.name) if other is not session)
        if channel is not self._reply_to:  # its own log, read over SSH, is no rival on a relay
            rivals = (rival for rival in rivals if own_source(rival.source) != session.source)
        return any(channel is self._reply_to or not self.carriers(rival) for rival in rivals)

    def carriers(self, session: Session) -> list[Channel]:
        return [
            channel
            for channel, traffic in self._traffic.items()
            if session.source in traffic.sources.get(session.name, ())
        ]

    def _note(self, delivery: Delivery) -> None:
        if delivery.channel is None:
            return
        if delivery.channel.is_read_only:
            askers = (e.source for e in delivery.batch.events if e.type == "attention.requested")
            self._one_way |= dict.fromkeys(askers, delivery.channel.obstacle())
            return
        if self._evicted != self._store.evicted.events:
            self._evicted = self._store.evicted.events
            held = {(s.source, request) for s in self._store.sessions for request in s.requests}
            for each in self._traffic.values():
                each.requests &= held
        traffic = self._traffic[delivery.channel]
        for event in delivery.batch.events:
            if event.session is not None and not is_foreign(event.type):
                traffic.sources[event.session].add(event.source)
                if event.type == "attention.requested":
                    traffic.requests.add((event.source, event.id))
