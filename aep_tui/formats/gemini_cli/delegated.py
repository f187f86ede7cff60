"""A stream's total takes in what its subagents spent, and so do their chats. The first counts."""

from aep_tui.formats.shared import Forgetful
from aep_tui.formats.shelf import Archive, trim


class Delegated(Forgetful):
    def __init__(self) -> None:
        self._totalled: dict[str, list[tuple[float, float]]] = {}
        """By session, the start and the end of each run whose stream gave its total."""
        self._spent: dict[str, list[float]] = {}
        """Likewise, when its subagents' chats spent."""

    def forget(self, archive: Archive) -> None:
        trim(self._totalled, self._spent)

    def is_counted(self, parent: str, time: float) -> bool:
        """Whether a total has what a subagent spent then. If not, its chat is to count it."""
        if any(began <= time <= ended for began, ended in self._totalled.get(parent, ())):
            return True
        self._spent.setdefault(parent, []).append(time)
        return False

    def may_total(self, session: str, began: float, ended: float) -> bool:
        if any(began <= time <= ended for time in self._spent.get(session, ())):
            return False
        self._totalled.setdefault(session, []).append((began, ended))
        return True
