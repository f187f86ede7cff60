"""What the command line hands to the screen."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from aep_tui.config import Config
from aep_tui.control.alerts import Alerts
from aep_tui.control.outbox import Outbox
from aep_tui.feeds.intake import Intake
from aep_tui.feeds.listen.presence import Presence
from aep_tui.feeds.recorder import Recorder
from aep_tui.query.bookmarks import Bookmarks
from aep_tui.query.finding.filter import Filter
from aep_tui.query.memory import Memory

if TYPE_CHECKING:  # a viewer of named files starts without the index
    from aep_tui.index.recall import Recall


@dataclass(frozen=True)
class Replay:
    at: str | None = None
    speed: float = 1.0


@dataclass
class Setup:
    intake: Intake
    config: Config
    outbox: Outbox | str
    """Or, where nothing can be sent, a sentence that says why."""
    alerts: Alerts | None = None
    recorder: Recorder | None = None
    replay: Replay | None = None
    recall: "Recall | None" = None
    filter: Filter | None = None
    ascii: bool = False
    utc: bool = False
    presence: Presence = field(default_factory=Presence)
    bookmarks: Bookmarks = field(default_factory=Bookmarks)
    memory: Memory = field(default_factory=Memory)

    def is_loading(self) -> bool:
        """Whether a backlog or the index has yet to show how its sessions stand."""
        return self.intake.loading or bool(self.recall and not self.recall.catalog.is_complete)
