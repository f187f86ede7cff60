"""What every network feed needs: reconnecting, and knowing whether an address is this machine."""

import ipaddress
import os
from abc import abstractmethod
from time import time

from aep_tui.errors import UserError
from aep_tui.feeds.intake import Feed, Intake
from aep_tui.model.signs import Known, Link, Sign, Signs

CONNECT_SECONDS = 10
CONNECTION_LIMIT = 512


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def reason(error: OSError) -> str:
    """A few words for a person, without the addresses and numbers that libraries add."""
    cause = getattr(error, "os_error", error)
    if isinstance(cause, ConnectionError) and cause.errno:
        return os.strerror(cause.errno).lower()
    return (cause.strerror or str(cause) or "no reply in time").rstrip(".")


class Remote(Feed):
    """A feed that is read once or, with `follow`, again each time that its connection ends."""

    def __init__(self, name: str, label: str = "") -> None:
        super().__init__(name, label)
        self.link = Link(Known(None, time()))

    def reported(self, signs: Signs) -> None:
        is_down = self.state.is_down
        if is_down != (self.link.known.sign is Sign.UNREACHABLE):
            self.link.roster.clear()
            down = Known(Sign.UNREACHABLE, time(), detail="its link is down")
            signs.tell_of_link(self.link, down if is_down else Known(None, time()))

    @abstractmethod
    async def read(self, intake: Intake, follow: bool) -> None:
        """Connect, and read for as long as that lasts. Raise OSError if another try may work."""

    async def run(self, intake: Intake, *, follow: bool) -> None:
        while True:
            try:
                await self.read(intake, follow)
                why = "the other side closed the connection"
            except OSError as error:
                why = reason(error)
                if not follow:
                    raise UserError(f"Cannot read {self.name}: {why}.") from None
            if not follow:
                return
            await intake.back_off(self, why)
