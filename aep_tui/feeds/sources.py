"""From what the person named to the feeds that read it.

Transports are imported only when they are used: aiohttp alone takes longer than a first screen.
"""

import glob
import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

from aep_tui.errors import UserError
from aep_tui.feeds.channel import Channel
from aep_tui.feeds.files.feed import Files
from aep_tui.feeds.files.side_files import SideFiles
from aep_tui.feeds.intake import Feed, Intake
from aep_tui.feeds.pipes import Fifo, Stdin

_RELAY_SCHEMES = ("http", "https", "ws", "wss")
_OPENCODE_SCHEMES = ("opencode", "opencode+https")
AGENT_SERVER = f"{_OPENCODE_SCHEMES[0]}://HOST[:PORT]"
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*)://")
_CREDENTIALS = re.compile(r"(?<=//).*@|\?.*")
_SEPARATE_PATHS = 6


@dataclass(frozen=True, repr=False)  # the address may hold a secret too
class Source:
    address: str
    label: str = ""
    token: str | None = None
    command: str | None = None
    """How to start aep-tui at the far end of an ssh:// address."""
    since: str = "1d"
    """How far back it looks in the usual places there."""

    @property
    def scheme(self) -> str | None:
        return match[1] if (match := _SCHEME.match(self.address)) else None

    @property
    def takes_token(self) -> bool:
        return self.scheme in (*_RELAY_SCHEMES, *_OPENCODE_SCHEMES, "nats")


class Unready(Feed):
    """It holds the place of a feed that cannot be made yet, as when its file is missing."""

    def __init__(self, address: str, label: str, make: Callable[[], list[Feed]]) -> None:
        super().__init__(_CREDENTIALS.sub("", address) if "://" in address else address, label)
        self._make = make

    async def run(self, intake: Intake, *, follow: bool) -> None:
        (feed,) = self._make()
        await intake.run_instead(feed, self, follow)


def feeds_for(
    sources: Sequence[Source], *, replies: bool = False, excluded: str | None = None
) -> list[Feed]:
    """`replies` lets sockets carry answers back. `excluded` is a file never to be read."""
    feeds: list[Feed] = []
    paths: list[Source] = []
    for source in dict.fromkeys(sources):
        if source.address == "-":
            feeds.append(Stdin(source.label))
        elif source.scheme:
            feeds.append(_remote(source, replies))
        elif _is_pipe(source.address):
            feeds.append(Fifo(source.address, source.label))
        else:
            paths.append(source)
    named = {os.path.abspath(path.address) for path in paths}
    # A shell's glob can name thousands of files. As one feed they share its few descriptors.
    if len(plain := [path.address for path in paths if not path.label]) > _SEPARATE_PATHS:
        feeds.insert(0, Files(plain, excluded=excluded))
        paths = [path for path in paths if path.label]
    # Feeds run side by side, so a side file is left to its parent's, which reads the two in order.
    paths = [path for path in paths if not SideFiles().comes_anyway(path.address, named)]
    return [*(Files([path.address], path.label, excluded=excluded) for path in paths), *feeds]


def listener_for(address: str, token: str | None) -> Feed:
    if address.startswith("unix://"):
        from aep_tui.feeds.listen.unix import UnixListener

        return UnixListener(address.removeprefix("unix://"))
    from aep_tui.feeds.listen.port import PortListener

    return PortListener(address, token)


def _is_pipe(path: str) -> bool:
    try:
        mode = os.stat(path).st_mode
    except OSError as error:
        if glob.escape(path) != path and isinstance(error, FileNotFoundError):
            return False  # a glob may match nothing yet
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    if stat.S_ISSOCK(mode):
        raise UserError(f"{path} is a socket: give it as unix://{path}")
    if not os.access(path, os.R_OK):
        raise UserError(f"Cannot read {path}: Permission denied.")
    return not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))


def _remote(source: Source, replies: bool) -> Feed:
    if source.scheme == "ssh":
        from aep_tui.feeds.ssh.feed import Ssh

        return Ssh(source.address, source.label, source.command, source.since, replies=replies)
    if source.scheme != "unix":
        _check_address(source.address)
    if source.scheme in ("tcp", "unix"):
        from aep_tui.feeds.sockets import Socket

        return Socket(source.address, source.label, replies=replies)
    if source.scheme in _RELAY_SCHEMES:
        from aep_tui.feeds.relay.feed import Relay

        return Relay(source.address, source.token, source.label)
    if source.scheme in _OPENCODE_SCHEMES:
        from aep_tui.feeds.opencode.feed import OpenCodeServer

        return OpenCodeServer(source.address, source.token, source.label)
    if source.scheme != "nats":
        raise UserError(
            f"{source.scheme}:// is not a source: use ssh, http, ws, tcp, unix, nats or opencode."
        )
    with _needing_nats():
        from aep_tui.feeds.nats.feed import Nats
    return Nats(source.address, source.token, source.label)


def reply_subject(source: Source, intake: Intake) -> Channel:
    """It connects once the intake runs."""
    _check_address(source.address)
    with _needing_nats():
        from aep_tui.feeds.nats.reply import NatsReply
    intake.background.append(reply := NatsReply(source.address, source.token))
    return reply


@contextmanager
def _needing_nats() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError:
        raise UserError('NATS needs an extra: install this project with ".[nats]".') from None


def _check_address(address: str) -> None:
    """These messages never repeat the address, which may hold a secret."""
    try:
        parts = urlsplit(address)
        is_complete = bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_complete = False
    if not is_complete:
        raise UserError("An address needs a host and a valid port, as in http://127.0.0.1:8787.")
    if parts.username or parts.password or parts.query:
        raise UserError("Others can see a token in an address: use AEP_TOKEN or --token-file.")
