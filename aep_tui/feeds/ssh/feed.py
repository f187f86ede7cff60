"""`ssh://HOST[/PATH]`. The far end dies with each connection, so our place is kept here."""

import asyncio
import os
import time
from asyncio.subprocess import Process
from contextlib import suppress
from functools import partial

from aep_tui.errors import UserError
from aep_tui.feeds.child import ended_with_us
from aep_tui.feeds.intake import FeedState, Intake
from aep_tui.feeds.lines import CHUNK
from aep_tui.feeds.listen.hooks import identity
from aep_tui.feeds.listen.presence import Presence
from aep_tui.feeds.network import Remote
from aep_tui.feeds.ssh import client, messages
from aep_tui.feeds.ssh.link import FarLink, Name
from aep_tui.feeds.ssh.wire import Wire
from aep_tui.model.signs import Known, Sign, Signs
from aep_tui.pacing import Pacer
from aep_tui.text import one_line

_GREETING_SECONDS = 60
"""Long enough for `uvx` to install it."""
_DYING_SECONDS = 1
_STDERR_KEPT = 4000
_MOST_BEHIND = 2**25
_LEAST_SKEW_SECONDS = 1
"""Less may be only the time that a message took."""


class _NamedTwice(Exception):
    """Another source already reads just this."""


class Ssh(Remote):
    is_apart = True

    def __init__(
        self,
        url: str,
        label: str = "",
        command: str | None = None,
        since: str = "1d",
        *,
        replies: bool = False,
    ) -> None:
        self._address = address = client.Address.of(url)
        super().__init__(url, label or address.server)
        self.presence: Presence | None = None
        """With one, the permission hooks there are taken."""
        self._identity: str | None = None
        """Of the account at the far end, once it has been reached."""
        self._server, self._since = address.server, since
        self._command, self._replies = command or "aep-tui", replies
        self._cursor: dict[int, bytes] = {}
        self._began: float | None = None
        self._connections = 0
        self._far: FarLink | None = None
        self._told: set[Name] = set()
        self._has_loaded = self._takes_hooks = False
        self._stderr = b""
        self.link.known = Known(Sign.UNREACHABLE, time.time(), detail="it is still loading")

    @property
    def takes_our_hooks(self) -> bool:
        """Whether the far end is this very account, and is listening."""
        return self._takes_hooks and self._identity == identity()

    def reported(self, signs: Signs) -> None:
        """Until it has caught up again, what we have of its sessions is as old as the outage."""
        is_unknown = self.link.known.sign is Sign.UNREACHABLE
        if self.state is FeedState.LIVE and is_unknown:
            self._has_loaded = True
            signs.tell_of_link(self.link, Known(None, time.time()))
        elif self.state.is_down:
            since = self.link.known.since if is_unknown else time.time()
            signs.tell_of_link(self.link, Known(Sign.UNREACHABLE, since, detail="its link is down"))

    async def run(self, intake: Intake, *, follow: bool) -> None:
        try:
            await super().run(intake, follow=follow)
        except _NamedTwice as twice:
            self.detail = str(twice)

    async def read(self, intake: Intake, follow: bool) -> None:
        try:
            await self._connect(intake, follow)
        except Exception:
            self._takes_hooks = False
            if far := self._far:
                self._far = None
                await far.close_prompts()
            raise

    async def _connect(self, intake: Intake, follow: bool) -> None:
        ssh = await client.start(self._address, self._command)
        assert ssh.stdin
        assert ssh.stdout
        wire = Wire(partial(ssh.stdout.read, CHUNK), ssh.stdin.write, messages.ToNear)
        listening, is_greeted = asyncio.create_task(self._keep_stderr(ssh)), False
        try:
            with ended_with_us(ssh.pid, at_once=True):
                try:
                    async with asyncio.timeout(_GREETING_SECONDS):
                        await self._await_banner(wire)
                        is_greeted = True
                        welcome = await wire.receive()
                    await self._converse(intake, wire, welcome, follow)
                finally:  # the far end leaves when its input ends, and ssh with it
                    ssh.stdin.close()
                    await asyncio.wait([listening], timeout=_DYING_SECONDS)
        except EOFError:
            said = self._stderr.decode(errors="replace")
            if is_greeted:
                raise ConnectionError(client.last_words(said) or "the link broke") from None
            raise client.diagnose(self._address, self._command, ssh.returncode, said) from None
        finally:  # asyncio complains at exit of a child whose pipes were never read to their end
            listening.cancel()
            await asyncio.wait([listening])
            with suppress(TimeoutError, RuntimeError):
                await asyncio.wait_for(ssh.communicate(), _DYING_SECONDS)

    async def _keep_stderr(self, ssh: Process) -> None:
        assert ssh.stderr
        self._stderr = b""
        while chunk := await ssh.stderr.read(CHUNK):
            self._stderr = (self._stderr + chunk)[-_STDERR_KEPT:]
        await ssh.wait()

    async def _await_banner(self, wire: Wire) -> None:
        """We say nothing before it, since a login shell may read its input too."""
        ours = b"%d\n" % messages.VERSION
        await wire.skip_past(messages.BANNER)
        if await wire.take(len(ours)) != ours:
            raise UserError(
                f"The aep-tui on {self._server} speaks another version of the link. "
                "Install the same version at both ends."
            )
        self._stderr = b""  # a login's chatter is not why the link will break

    async def _converse(
        self, intake: Intake, wire: Wire, welcome: messages.ToNear, follow: bool
    ) -> None:
        began = self._began
        self._meet(intake, welcome)
        # A hook that came on two links would lose its card with one, and be held by the other.
        taker = next((t for t in self._twins(intake, self._identity) if t._takes_hooks), None)
        presence, path = None if taker else self.presence, os.fsencode(self._address.path)
        self._takes_hooks = presence is not None
        asked = path, self._since, follow, self._replies, presence.patience if presence else None
        wire.send(messages.Hello(*asked, began, self._cursor))

        def beat() -> None:
            if taker and taker.state is FeedState.FAILED:
                raise ConnectionError(f"taking over the hooks from {taker.name}")
            wire.send(messages.Here(presence.seconds_here if presence else 0))

        async with wire.kept_alive(beat):
            await self._listen(intake, wire, follow)

    def _twins(self, intake: Intake, account: str | None) -> list["Ssh"]:
        others = (feed for feed in intake.feeds if isinstance(feed, Ssh) and feed is not self)
        return [feed for feed in others if feed._identity == account]

    def _meet(self, intake: Intake, welcome: messages.ToNear) -> None:
        if not isinstance(welcome, messages.Welcome):
            raise ConnectionError("the other end did not greet us")
        if self._identity is None:
            for twin in self._twins(intake, welcome.identity):
                if twin._address.path == self._address.path:
                    raise _NamedTwice(f"the same as {twin.name}")
                self._server = twin._server
        self._identity, self._began = welcome.identity, self._began or welcome.time
        skew = welcome.time - time.time()
        self.link.skew = skew if _LEAST_SKEW_SECONDS < abs(skew) < 2**37 else 0

    async def _listen(self, intake: Intake, wire: Wire, follow: bool) -> None:
        far = self._far = FarLink(intake, wire, self.link, self._server, self._connections)
        self._connections += 1
        intake.report(self, FeedState.LOADING)
        pacer = Pacer()
        try:
            while not isinstance(message := await wire.receive(), messages.End):
                await self._take(intake, far, message)
                await pacer.breathe()
        finally:
            far.is_open = False
        if message.failure:
            raise UserError(f"{self._server}: {one_line(message.failure, 300)}")
        if follow:
            raise EOFError

    async def _take(self, intake: Intake, far: FarLink, message: messages.ToNear) -> None:
        match message:
            case messages.Events(place=place):
                far.take(message, is_past=message.is_backlog and not self._has_loaded)
                self._cursor.update([place] if place else ())
                if intake.behind > _MOST_BEHIND:
                    await intake.drained()
            case messages.Beat(is_loading, detail):
                if self.state is FeedState.LOADING and not is_loading:
                    await intake.drained(settled=True)
                state = FeedState.LOADING if is_loading else FeedState.LIVE
                intake.report(self, state, one_line(detail, 200))
            case messages.Processes():
                far.tell(message, self._told, is_first_look=self._connections == 1)
            case messages.Refused(command) if refused := far.refusals.pop(command, None):
                refused("no-route", "")
            case messages.Notice(sentence):
                intake.notice(f"{self._server}: {one_line(sentence, 300)}")
