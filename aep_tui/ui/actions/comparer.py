"""The key that marks a run or a session, and compares it with the next one marked."""

from aep_tui.errors import UserError
from aep_tui.model.reading.rows import Row
from aep_tui.model.session import Kind
from aep_tui.ui.footer import Footer
from aep_tui.ui.panes import Panes
from aep_tui.ui.views.comparison import ComparisonView


class Comparer:
    def __init__(self, panes: Panes, footer: Footer) -> None:
        self._panes = panes
        self._footer = footer
        self._view: ComparisonView | None = None
        self._is_open = False
        """Whether going back leads to the comparison, as it does from a call reached through it."""

    def action_compare(self) -> None:
        """On a call, it is the call's run that is meant."""
        panes, key = self._panes, self._panes.context.key_for
        row, first = Row(*panes.selected_row()[:2]), panes.tree_view.marked
        if row.session.kind is not Kind.SESSION:
            raise UserError("Only sessions and runs can be compared.")
        panes.tree_view.stay()
        if first is None:
            panes.tree_view.marked, what = row, "session" if row.run is None else "run"
            self._footer.say(
                f"This {what} is A. {key('compare')} on another compares them; "
                f"{key('back')} unmarks."
            )
        elif first == row:
            self._unmark()
        else:
            if self._view is None:
                self._view = ComparisonView(panes.context)
                panes.add_view(self._view)
            self._view.open((first, row))
            panes.tree_view.marked, self._is_open = None, True
            panes.show_view(ComparisonView.action.id)

    def back(self) -> bool:
        """False if there is something else to close first, or nothing of ours."""
        panes = self._panes
        if panes.inspector.display:
            return False
        if panes.view is not panes.tree_view:
            self._is_open &= panes.view is not self._view
            return False
        if panes.tree_view.marked:
            self._unmark()
        elif self._is_open:
            panes.show_view(ComparisonView.action.id)
        else:
            return False
        return True

    def _unmark(self) -> None:
        self._panes.tree_view.marked = None
        self._footer.say("Unmarked.")
