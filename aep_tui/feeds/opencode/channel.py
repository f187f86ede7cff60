"""Commands, as calls of the server. Its reply to each is the acknowledgement."""

import asyncio
from collections.abc import Callable
from http import HTTPStatus

from aep_tui.errors import UsageError, UserError
from aep_tui.feeds.channel import Channel
from aep_tui.feeds.intake import Delivery, Intake
from aep_tui.feeds.opencode.api import Api, Declined
from aep_tui.feeds.opencode.mirror import Mirror, now
from aep_tui.formats.opencode import asking
from aep_tui.formats.opencode.stream import OpenCode
from aep_tui.model.signs import Link
from aep_tui.protocol import codec
from aep_tui.protocol.commands import Command
from aep_tui.protocol.event import CANCEL, RESPOND, RUN_ENDS, Record
from aep_tui.protocol.frames import Claim

_TOO_LATE = {"reason": "refused", "detail": "it no longer waits for this"}


class ServerChannel(Channel):
    lossy = False
    is_shared = False

    def __init__(self, name: str, api: Api, intake: Intake, link: Link) -> None:
        super().__init__(name)
        self.is_up = False
        self.mirror = Mirror(api, intake, intake.open(name, self, link, again=True), link)
        self._api, self._intake = api, intake
        self._runs: dict[str | None, str | None] = {}
        """The open one of each session."""
        self._doubtful: set[str] = set()
        """Commands that may have got through, so that a refusal of a second copy says nothing."""
        intake.on_delivery.append(self._note)

    def obstacle(self) -> str | None:
        return None if self.is_up else f"{self.name} is not connected just now."

    def claims(self, session: str) -> list[Claim]:
        """Servers may share a database, and only the one that runs a session can cancel it."""
        accepts = {RESPOND, CANCEL} if session in self.mirror.busy else {RESPOND}
        return [Claim(OpenCode.name, frozenset(accepts))]

    async def send(self, command: Command, refused: Callable[[str, str], None]) -> None:
        said = codec.parse(command.line)
        async with self.mirror.turn:
            await self._intake.drained()
            if not self.is_up:
                raise ConnectionError("the server is not connected")
            began = now()
            about = {"command": command.id, "request": said.get("subject")}
            try:
                fate = await (self._respond if command.type == RESPOND else self._cancel)(said)
            except UserError as error:
                reason = "invalid" if isinstance(error, UsageError) else "unauthorized"
                fate = {"reason": reason, "detail": str(error).rstrip(".")}
            except (OSError, asyncio.CancelledError) as error:
                if not (isinstance(error, Declined) and error.status == HTTPStatus.NOT_FOUND):
                    self._doubtful.add(command.id)
                    self.mirror.tell("commanded", command.session, is_doubtful=True, **about)
                    raise
                fate = _TOO_LATE
            if "reason" in fate and command.id in self._doubtful:
                refused(fate["reason"], fate["detail"])
            else:
                self.mirror.tell("commanded", command.session, began, **about, **fate)

    async def _respond(self, said: Record) -> Record:
        request, answer = self.mirror.waiting.get(said["subject"]), said["data"]["answer"]
        if request is None or request["sessionID"] != said["session"]:
            return _TOO_LATE
        verb, body = asking.reply(request, answer)
        kind = "question" if "questions" in request else "permission"
        directory = self.mirror.directories[said["session"]]
        await self._api.post(kind, said["subject"], verb, body=body, directory=directory)
        return {"answer": answer}

    async def _cancel(self, said: Record) -> Record:
        """The server stops whatever is running, so that must be what was meant."""
        session = said["session"]
        if session not in self.mirror.busy or said.get("run") not in (
            None,
            self._runs.get(session),
        ):
            return {"reason": "refused", "detail": "that run is over"}
        directory = self.mirror.directories[session]
        await self._api.post("session", session, "abort", body={}, directory=directory)
        return {}

    def _note(self, delivery: Delivery) -> None:
        for event in delivery.batch.events if delivery.channel is self else ():
            if event.type == "run.started":
                self._runs[event.session] = event.run
            elif event.type in RUN_ENDS and self._runs.get(event.session) == event.run:
                del self._runs[event.session]
