"""Commands on their way: sending, then accepted, refused or met with silence (AEP-0004 §3)."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum

from aep_tui.control.rules import Blocked, Rules
from aep_tui.feeds.channel import Channel
from aep_tui.feeds.intake import Delivery, Intake
from aep_tui.feeds.network import reason
from aep_tui.model.journal import NEVER
from aep_tui.model.session import Session
from aep_tui.protocol import codec, commands
from aep_tui.protocol.commands import Command
from aep_tui.protocol.event import INSTRUCT, Event, Record, dig, verb_of
from aep_tui.protocol.servers import line_beside
from aep_tui.text import one_line

_SILENCE = "No acknowledgement came. It may already have been applied."


class Phase(Enum):
    SENDING = "sending"
    ACCEPTED = "accepted"
    """The agent will try. Only the events that follow say what came of it."""
    REFUSED = "refused"
    SILENT = "silent"


@dataclass(eq=False)
class Attempt:
    session: Session
    command: Command
    answer: Record | None = field(default=None, repr=False)
    request: Event | None = None
    phase: Phase = Phase.SENDING
    detail: str = ""
    was_sent: bool = False
    decided: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def is_under_way(self) -> bool:
        return self.phase in (Phase.SENDING, Phase.ACCEPTED)


class Outbox:
    def __init__(self, intake: Intake, reply_to: Channel | None = None) -> None:
        self.rules = Rules(intake, reply_to)
        self.answers: dict[tuple[Session, str], Attempt] = {}
        """The latest attempt at each request."""
        self._intake = intake
        self._journal = intake.open("our commands", again=True)
        self._unacknowledged: dict[str | None, Attempt] = {}
        intake.on_delivery.append(self._watch_for_acks)

    def check(self, session: Session, request_id: str) -> None:
        """Raise Blocked unless this request could be answered now."""
        self.rules.channel_for_answer(session, request_id)
        if (earlier := self.answers.get((session, request_id))) and earlier.is_under_way:
            raise Blocked("An answer is already on its way.")

    def prepare(self, session: Session, request_id: str, answer: Record) -> Attempt:
        """Make an answer ready for `deliver`, or raise UserError."""
        self.check(session, request_id)
        question = self.rules.question(session, request_id)
        question.check(answer)
        earlier = self.answers.get((session, request_id))
        request = self.rules.request_event(session, request_id)
        if earlier and earlier.phase is Phase.SILENT and earlier.answer == answer:
            # The same id cannot be applied twice. After a refusal it would only be refused again.
            attempt = Attempt(session, earlier.command, answer, request, was_sent=True)
        else:
            typed = question.is_typed(answer)
            command = commands.respond(session.name, request_id, answer, typed=typed)
            attempt = Attempt(session, command, answer, request)
        self.answers[session, request_id] = attempt
        return attempt

    async def deliver_answer(self, attempt: Attempt, request_id: str) -> None:
        await self._deliver(
            attempt, lambda: self.rules.channel_for_answer(attempt.session, request_id)
        )
        await self._intake.drained()
        request = attempt.session.requests.get(request_id)
        if request and request.waits(NEVER):
            return
        agent = one_line(attempt.session.agent, 40)  # its card, which would say so, has gone
        if attempt.phase is Phase.REFUSED:
            self._intake.notice(f"Your answer to {agent} came too late. {attempt.detail}")
        elif attempt.phase is Phase.SILENT and request and request.answered == NEVER:
            self._intake.notice(f"You answered {agent}. {attempt.detail}")

    async def steer(self, session: Session, command_type: str, run: str | None = None) -> Attempt:
        attempt = Attempt(session, commands.steer(command_type, session.name, run))
        await self._deliver(attempt, lambda: self.rules.channel_for_steering(session, command_type))
        return attempt

    def prepare_instruction(self, session: Session, text: str, earlier: Attempt | None) -> Attempt:
        """`earlier` is an attempt to send the same words. After a silence, its id is used again."""
        if earlier and earlier.phase is Phase.SILENT:
            return Attempt(session, earlier.command, was_sent=True)
        command_type = self.rules.instruction_type(session)
        return Attempt(session, commands.instruct(command_type, session.name, text))

    async def deliver_instruction(self, attempt: Attempt, check: Callable[[], None]) -> None:
        """`check` may raise Blocked, and is asked whenever the rules are."""

        def route() -> Channel:
            check()
            return self.rules.channel_for_steering(attempt.session, attempt.command.type)

        await self._deliver(attempt, route)

    async def _deliver(self, attempt: Attempt, route: Callable[[], Channel]) -> None:
        self._unacknowledged[attempt.command.id] = attempt
        window = commands.ACK_WINDOW_SECONDS
        try:
            channel = route()
            if claims := channel.claims(attempt.session.name):
                window = claims[0].ack_window
            async with asyncio.timeout(commands.ACK_WINDOW_SECONDS):
                await self._send(attempt, channel, route)
        except (Blocked, OSError) as error:
            why = reason(error).capitalize() + "." if isinstance(error, OSError) else str(error)
            if attempt.was_sent:
                self._decide(attempt, Phase.SILENT, f"{why} It may already have been applied.")
            else:
                self._decide(attempt, Phase.REFUSED, f"Not sent. {why}")
            return
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(window):
                if channel.lossy and not await _decided_within(attempt, window / 2):
                    with contextlib.suppress(Blocked, OSError):
                        await self._send(attempt, channel, route)
                await attempt.decided.wait()
        if attempt.phase is Phase.SENDING:
            self._decide(attempt, Phase.SILENT, _SILENCE)

    async def _send(self, attempt: Attempt, channel: Channel, route: Callable[[], Channel]) -> None:
        await channel.refresh(attempt.session.name)
        await self._intake.drained(settled=True)
        # Nothing is awaited between this last check and the write.
        if route() is not channel:
            raise Blocked("The way to the agent has changed.")
        if attempt.request and not self.rules.answered.claim(attempt.request, attempt.command):
            raise Blocked("Another viewer has just answered this.")
        is_retry, attempt.was_sent = attempt.was_sent, True

        def refused(code: str, detail: str) -> None:
            if is_retry:  # which says nothing about the first copy
                self._decide(attempt, Phase.SILENT, _SILENCE)
            else:
                # A relay's words do not pass the intake, which masks an echo of a secret.
                is_secret = attempt.request and attempt.request.data.kind == "auth"
                self._refuse(attempt, code, "" if is_secret else detail)
                if verb_of(attempt.command.type) == INSTRUCT:  # whose fate is read from events
                    self._journal.push(commands.not_carried(attempt.command, code) + b"\n")

        self._journal.push(line_beside(attempt.session.source, attempt.command.line) + b"\n")
        await channel.send(attempt.command, refused)

    def _watch_for_acks(self, delivery: Delivery) -> None:
        if not self._unacknowledged:
            return
        for line, event in zip(delivery.batch.lines, delivery.batch.events, strict=True):
            attempt = self._unacknowledged.get(event.cause)
            if attempt is None or event.source != attempt.session.source:
                continue
            if event.type == "control.rejected":
                detail = dig(codec.parse(line), "data", "detail")
                self._refuse(attempt, event.data.reason or "", str(detail or ""))
            else:  # an outcome caused by the command says as much as an acknowledgement
                self._decide(attempt, Phase.ACCEPTED)

    def _refuse(self, attempt: Attempt, code: str, detail: str) -> None:
        if attempt.request:
            self.rules.answered.release(attempt.command)
        words = one_line(commands.explain(code, detail))
        self._decide(attempt, Phase.REFUSED, f"Refused: {words}.")

    def _decide(self, attempt: Attempt, phase: Phase, detail: str = "") -> None:
        if attempt.phase in (Phase.ACCEPTED, Phase.REFUSED):
            return
        attempt.phase, attempt.detail = phase, detail
        attempt.decided.set()
        if phase is not Phase.SILENT:  # an acknowledgement that comes late still counts
            self._unacknowledged.pop(attempt.command.id, None)
        self._intake.changed()


async def _decided_within(attempt: Attempt, seconds: float) -> bool:
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(attempt.decided.wait(), seconds)
    return attempt.decided.is_set()
