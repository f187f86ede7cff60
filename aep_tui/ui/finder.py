"""The keys that find things: search, filter, narrowing, failures and the chain of causes."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import chain, islice
from typing import TYPE_CHECKING

from aep_tui.errors import UserError
from aep_tui.view import trail
from aep_tui.view.failures import failures_from
from aep_tui.view.moment import Row

if TYPE_CHECKING:
    from aep_tui.ui.main import MainScreen

_MOST_TRIES = 2000


class Finder:
    def __init__(self, screen: "MainScreen") -> None:
        self._screen = screen
        self._viewer = screen.viewer
        self._match: int | None = None
        self._is_seeking = False
        self._came_from: list[tuple[Row, Row]] = []
        """Each step taken to a cause, so that the way forward retraces it."""

    def after_scan(self) -> None:
        """A new search goes to its first match once the journal has been read."""
        if self._is_seeking and self._viewer.search and self._viewer.search.has_scanned:
            self._is_seeking = False
            self._step_match(forwards=True)

    def clear(self) -> None:
        """Undo the latest kind of finding that is in force."""
        viewer = self._viewer
        if viewer.search:
            viewer.set_search("")
        elif viewer.outline.only:
            viewer.narrow(None)
        elif viewer.filter:
            viewer.set_filter(None)

    def action_search(self) -> None:
        def accept(text: str) -> None:
            self._viewer.set_search(text)
            self._match, self._is_seeking = None, bool(text)

        self._screen.footer.ask("/", accept, hint="text in any id or payload")

    def action_next_match(self) -> None:
        self._step_match(forwards=True)

    def action_previous_match(self) -> None:
        self._step_match(forwards=False)

    def action_filter(self) -> None:
        viewer, config = self._viewer, self._screen.app.setup.config
        self._screen.footer.ask(
            "filter: ",
            lambda text: viewer.set_filter(config.filter(text)),
            viewer.filter.text if viewer.filter else "",
            "agent: session: type: state: severity: tool: or any text",
        )

    def action_narrow(self) -> None:
        row = self._screen.view.row
        if self._viewer.outline.only:
            self._viewer.narrow(None)
        elif row:
            self._viewer.narrow(row.session)
            self._screen.tree_view.is_following |= row.session in self._viewer.moment.live

    def action_next_failure(self, *, forwards: bool = True) -> None:
        tree = self._screen.tree_view
        # While following, the cursor is nowhere that the person chose.
        row = None if tree.is_following else tree.row
        if self._go(failures_from(self._viewer.outline, row, forwards=forwards)) is None:
            raise UserError("No failure to show.")

    def action_previous_failure(self) -> None:
        self.action_next_failure(forwards=False)

    def action_cause(self) -> None:
        row, events = self._selection()
        if self._go(trail.causes(self._viewer.moment, events[0]) if events else (), row) is None:
            raise UserError("No cause of this has been seen.")
        if row and (reached := self._screen.view.row):
            self._came_from = [*self._came_from[-50:], (reached, row)]

    def action_effect(self) -> None:
        row, events = self._selection()
        if self._came_from and self._came_from[-1][0] == row and self._screen.event is None:
            self._screen.go_to(self._came_from.pop()[1])
            return
        effects = chain.from_iterable(trail.effects(self._viewer.moment, i) for i in events)
        if self._go(effects, row) is None:
            raise UserError("Nothing else names this as its cause.")

    def _selection(self) -> tuple[Row | None, list[int]]:
        """In the log every event is a line of its own, so no row is to be left behind."""
        screen = self._screen
        return screen.view.row if screen.event is None else None, screen.selected_events()

    def _step_match(self, *, forwards: bool) -> None:
        search, footer = self._viewer.search, self._screen.footer
        if search is None:
            raise UserError(
                f"Nothing has been searched for: {self._screen.app.key_for('search')} does."
            )
        indices, total = search.indices, search.count(self._viewer.moment.upto)
        if self._match is None:
            start = 0 if forwards else total - 1
        else:
            start = (
                bisect_right(indices, self._match)
                if forwards
                else bisect_left(indices, self._match) - 1
            )
        places = ((start + (n if forwards else -n)) % total for n in range(total))
        found = self._go(indices[place] for place in places)
        if found is not None:
            self._match = found
            footer.message = f"{bisect_left(indices, found) + 1:,} of {total:,}"
        else:
            footer.message = f"no match in view; {total:,} hidden" if total else "no match"

    def _go(self, indices: Iterable[int], away_from: Row | None = None) -> int | None:
        """Go to the first of these events that the filter and the narrowing let be shown."""
        moment, outline = self._viewer.moment, self._viewer.outline
        shown = set(outline.sessions_shown()) if outline.only or self._viewer.filter else None
        if shown is not None:
            indices = (
                i for i in indices if moment.store.session_of(moment.journal.event(i)) in shown
            )
        for index in islice(indices, _MOST_TRIES):
            row = trail.row_of(moment, index)
            if row and row != away_from and self._screen.go_to(row, index):
                return index
        return None
