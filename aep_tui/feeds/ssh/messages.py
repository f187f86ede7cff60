"""What the two ends say to each other. The far end begins with its banner, in plain text."""

from msgspec import Struct

from aep_tui.model.signs import Sign

VERSION = 1
BANNER = b"\naep-tui link "
"""The version follows, and a line feed. Whatever comes before is a login shell's."""


class _Message(Struct, tag=True, array_like=True):
    pass


class Hello(_Message):
    path: bytes
    """Empty for the usual places."""
    since: str
    follow: bool
    replies: bool
    """As `--reply-to source`."""
    patience: float | None
    """That of our `Presence`. None if hooks are not to be taken."""
    began: float | None
    """The time in the first `Welcome` that we had."""
    cursor: dict[int, bytes]
    """The last `place` that we had of each file, in the order in which they began."""


class Here(_Message):
    """The near end's heartbeat."""

    seconds: float
    """For how much longer a person counts as present."""


class Taken(_Message):
    size: int


class Answer(_Message):
    channel: int
    id: str
    line: bytes


class GiveUp(_Message):
    channel: int


class Welcome(_Message):
    time: float
    identity: str


class Beat(_Message):
    is_loading: bool
    detail: str


class Events(_Message):
    stream: str
    lines: list[bytes]
    skips: list[tuple[int, str, bytes, int]]
    """Each `Skip`, with the name of its reason."""
    is_backlog: bool = False
    channel: int | None = None
    """The way back to whoever wrote them. It means nothing on another connection."""
    place: tuple[int, bytes] | None = None
    """Their file, and how far it is now read. It comes with them, so neither is had alone."""

    @property
    def size(self) -> int:
        return sum(map(len, self.lines))


class Processes(_Message):
    known: list[tuple[str, str, Sign | None, float | None, str]]
    """All of them: the source and name of each session, its sign, since when, and the detail."""


class Refused(_Message):
    id: str


class Notice(_Message):
    sentence: str


class End(_Message):
    failure: str = ""


ToFar = Hello | Here | Taken | Answer | GiveUp
ToNear = Welcome | Beat | Events | Processes | Refused | Notice | End
