"""What every network feed needs: reconnecting, and knowing whether an address is this machine."""

import asyncio
import ipaddress
import os
import random
from abc import abstractmethod
from time import monotonic, time

from aep_tui.errors import UserError
from aep_tui.feeds.intake import Feed, FeedState, Intake
from aep_tui.model.signs import Known, Link, Sign, Signs

CONNECT_SECONDS = 10
CONNECTION_LIMIT = 512
_FIRST_DELAY, _LONGEST_DELAY = 0.25, 10.0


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
        is_down = self.state in (FeedState.RETRYING, FeedState.FAILED)
        if is_down != (self.link.known.sign is Sign.UNREACHABLE):
            self.link.roster.clear()
            down = Known(Sign.UNREACHABLE, time(), detail="its link is down")
            signs.tell_of_link(self.link, down if is_down else Known(None, time()))

    @abstractmethod
    async def read(self, intake: Intake, follow: bool) -> None:
        """Connect, and read for as long as that lasts. Raise OSError if another try may work."""

    async def run(self, intake: Intake, *, follow: bool) -> None:
        delay = _FIRST_DELAY
        while True:
            began = monotonic()
            try:
                await self.read(intake, follow)
                why = "the other side closed the connection"
            except OSError as error:
                why = reason(error)
                if not follow:
                    raise UserError(f"Cannot read {self.name}: {why}.") from None
            if not follow:
                return
            await intake.drained(settled=True)
            intake.report(self, FeedState.RETRYING, why)
            delay = _FIRST_DELAY if monotonic() - began > _LONGEST_DELAY else delay
            # The jitter keeps a fleet's viewers from all coming back in the same instant.
            await asyncio.sleep(delay * random.uniform(0.7, 1))
            delay = min(delay * 2, _LONGEST_DELAY)
