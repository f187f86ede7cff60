"""The way back to an agent."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from aep_tui.protocol.commands import Command
from aep_tui.protocol.frames import Claim


class Channel(ABC):
    """A way to send commands back. It only carries them: `control.rules` decides what may go."""

    lossy = True
    """Whether a command or its acknowledgement can get lost, so that a retry is worth making."""
    is_shared = True
    """Whether it may reach emitters that have not spoken on it."""
    is_read_only = False
    """Whether it never carries a command. Its `obstacle` then says what would."""

    def __init__(self, name: str) -> None:
        self.name = name

    def obstacle(self) -> str | None:
        """Why nothing can be sent just now, and what would help, as a sentence."""
        return None

    def obstacle_to_secrets(self) -> str | None:
        """The same for an answer that is secret."""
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
