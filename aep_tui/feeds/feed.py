"""What every transport is to the rest of the program."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import StrEnum
from typing import TYPE_CHECKING

from aep_tui.protocol.commands import Command
from aep_tui.protocol.frames import Claim

if TYPE_CHECKING:
    from aep_tui.feeds.intake import Intake


class FeedState(StrEnum):
    CONNECTING = "connecting"
    LOADING = "loading"
    """Taking in a backlog, so a request that looks pending may have closed long ago."""
    LIVE = "live"
    RETRYING = "retrying"
    ENDED = "ended"
    FAILED = "failed"


class Feed(ABC):
    """A source of events. Its name and details are shown, so they never hold a token."""

    def __init__(self, name: str, label: str = "") -> None:
        self.name = name
        """The source as the person gave it."""
        self.label = label or name
        """A word for the status line."""
        self.state = FeedState.CONNECTING
        self.detail = ""
        """One sentence about the state, where there is more to say."""

    @property
    def progress(self) -> float | None:
        """How much of the backlog has been read, if its size is known."""
        return None

    @abstractmethod
    async def run(self, intake: "Intake", *, follow: bool) -> None:
        """Deliver what is there now and, with `follow`, whatever comes, until cancelled.

        Raise UserError for a failure that trying again will not mend.
        """


class Channel(ABC):
    """A way to send commands back. It only carries them: `control.rules` decides what may go."""

    lossy = True
    """Whether a command or its acknowledgement can get lost, so that a retry is worth making."""
    is_shared = True
    """Whether it may reach emitters that have not spoken on it."""

    def __init__(self, name: str) -> None:
        self.name = name

    def obstacle(self) -> str | None:
        """Why nothing can be sent just now, and what would help, as a sentence."""
        return None

    def claims(self, session: str) -> list[Claim] | None:
        """Who uses this session name, as last heard; None where there is no roster."""
        return None

    async def refresh(self, session: str) -> None:  # noqa: B027 (only a relay can be out of date)
        """Learn afresh who uses this session name, or raise OSError."""

    def give_up(self) -> None:  # noqa: B027 (most agents are not waiting for us in particular)
        """The person has dismissed a request that came this way."""

    @abstractmethod
    async def send(self, command: Command, refused: Callable[[str, str], None]) -> None:
        """Send it, or raise OSError. `refused(code, detail)` reports a refusal on the way."""
