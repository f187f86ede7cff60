"""The keys that find things: search, filter, narrowing, failures and the chain of causes."""

from bisect import bisect_left, bisect_right
from collections.abc import Generator, Iterable, Sequence
from functools import partial
from itertools import chain

from aep_tui.config import Config
from aep_tui.errors import UserError
from aep_tui.model.reading.rows import Row
from aep_tui.model.session import Session
from aep_tui.pacing import Job
from aep_tui.query.finding import causality
from aep_tui.query.finding.search import Matches
from aep_tui.query.tree.failures import failures_from
from aep_tui.query.tree.visibility import ShownMatches, is_shown
from aep_tui.ui.footer import Footer
from aep_tui.ui.listed import Listed
from aep_tui.ui.panes import Panes
from aep_tui.ui.views.view import EventView, SearchedView


class Finder:
    def __init__(self, panes: Panes, footer: Footer, config: Config, listed: Listed) -> None:
        self.jump: Job | None = None
        """A jump to be made in the next frame: a filter can hide a great many candidates."""
        self._panes = panes
        self._footer = footer
        self._config = config
        self._viewer = panes.viewer
        self._listed = listed
        self._match: int | None = None
        self._awaited: Matches | None = None
        """A search that has found nothing yet, while history is still being searched."""
        self._shown = ShownMatches()
        self._came_from: list[tuple[Row, Row]] = []
        """Each step taken to a cause, so that the way forward retraces it."""

    def clear(self) -> None:
        """Undo the latest kind of finding that is in force."""
        viewer = self._viewer
        if viewer.search:
            viewer.set_search("")
        elif viewer.outline.only:
            self.action_narrow()
        elif viewer.filter:
            viewer.set_filter(None)

    def try_again(self) -> None:
        search = self._awaited
        if (
            search
            and search is self._viewer.search
            and (search.indices or not self._listed.is_busy)
        ):
            self.jump = self.jump or self._to_match(is_new=True)

    def action_search(self) -> None:
        def accept(text: str) -> None:
            self._viewer.set_search(text)
            self._listed.update()
            self._match, self.jump = None, self._to_match(is_new=True) if text else None

        self._footer.ask("/", accept, hint="text in any id or payload")

    def action_next_match(self, *, forwards: bool = True) -> None:
        panes, document = self._panes, self._panes.inspector.document
        if self._viewer.search is None:
            raise UserError(
                f"Nothing has been searched for: {panes.context.key_for('search')} does."
            )
        if not (panes.is_reading and document.seek(forwards=forwards)):
            self.jump = self._to_match(forwards=forwards)

    def action_previous_match(self) -> None:
        self.action_next_match(forwards=False)

    def action_filter(self) -> None:
        viewer, config = self._viewer, self._config
        self._footer.ask(
            "filter: ",
            lambda text: viewer.set_filter(config.filter(text)),
            viewer.filter.text if viewer.filter else "",
            "project: branch: host: model: agent: session: state: type: tool: or any text",
        )

    def action_narrow(self) -> None:
        row, tree = self._panes.view.row, self._panes.tree_view
        if only := self._viewer.outline.only:
            self._viewer.narrow(None)
            if tree.is_following and not self._viewer.outline.followed:
                tree.go_to(Row(only))
        elif row:
            self._viewer.narrow(session := self._viewer.moment.prompts.host(row.session))
            self._viewer.see(session)
            tree.is_following |= session in self._viewer.states.live

    def action_next_failure(self) -> None:
        self.jump = self._to_failure(forwards=True)

    def action_previous_failure(self) -> None:
        self.jump = self._to_failure(forwards=False)

    def action_cause(self) -> None:
        self.jump = self._to_cause(*self._selection())

    def action_effect(self) -> None:
        self.jump = self._to_effect(*self._selection())

    def _selection(self) -> tuple[Row | None, list[int]]:
        """In the log every event is a line of its own, so no row is to be left behind."""
        panes = self._panes
        return panes.view.row if panes.view.event is None else None, panes.selected_events()

    def _to_failure(self, *, forwards: bool) -> Job:
        view, tree = self._panes.view, self._panes.tree_view
        if isinstance(view, SearchedView) and (job := view.to_failure(forwards=forwards)):
            if not (yield from job):
                self._footer.say("No failure in this session.")
            return
        if isinstance(view, EventView):
            failures = set(self._viewer.playhead.landmarks("failure"))
            candidates: Iterable[int | Session] = filter(
                failures.__contains__, view.from_cursor(forwards=forwards)
            )
        else:  # while following, the cursor is nowhere that the person chose
            row = None if tree.is_following else tree.row
            candidates = failures_from(self._viewer.outline, row, forwards=forwards)
        if (yield from self._go(candidates)) is None:
            self._footer.say("No failure to show.")

    def _to_cause(self, row: Row | None, events: list[int]) -> Job:
        causes = causality.causes(self._viewer.moment, events[0]) if events else ()
        if (yield from self._go(causes, row)) is None:
            self._footer.say("No cause of this is in view.")
        elif row and (reached := self._panes.view.row):
            self._came_from = [*self._came_from[-50:], (reached, row)]

    def _to_effect(self, row: Row | None, events: list[int]) -> Job:
        effects = chain.from_iterable(causality.effects(self._viewer.moment, i) for i in events)
        if self._came_from and self._came_from[-1][0] == row:
            self._panes.go_to(self._came_from.pop()[1])
        elif (yield from self._go(effects, row)) is None:
            self._footer.say("Nothing else in view names this as its cause.")

    def _to_match(self, *, forwards: bool = True, is_new: bool = False) -> Job:
        if (search := self._viewer.search) is None:
            return
        if isinstance(view := self._panes.view, SearchedView):
            yield from self._seek_in(view, search, forwards=forwards, is_new=is_new)
            return
        yield from search.scan()
        indices, total = yield from self._in_view(search)
        if self._match is None:
            start = 0 if forwards else -1
        else:
            start = (
                bisect_right(indices, self._match)
                if forwards
                else bisect_left(indices, self._match) - 1
            )
        places = ((start + (n if forwards else -n)) % total for n in range(total))
        found = yield from self._go(indices[place] for place in places)
        self._awaited = search if found is None and self._listed.is_busy else None
        if found is not None:
            self._match, more = found, " so far" * self._listed.is_busy
            key = self._panes.context.key_for("results")
            more += f" · {key} lists them" if key and total > 1 else ""
            self._footer.say(f"{bisect_left(indices, found) + 1:,} of {total:,}{more}")
        elif self._awaited:
            self._footer.say("nothing so far")
        else:
            hidden = search.count(self._viewer.moment.upto)
            self._footer.say(f"no match in view; {hidden:,} hidden" if hidden else "no match")

    def _seek_in(self, view: SearchedView, search: Matches, *, forwards: bool, is_new: bool) -> Job:
        stop = yield from view.seek(search, forwards=forwards, is_new=is_new)
        is_read = view.needs and self._viewer.moment.unread.keys().isdisjoint(view.needs)
        is_busy = self._listed.is_busy and not is_read
        self._awaited = search if is_busy and not stop else None
        if stop:
            self._footer.say(f"{stop[0] + 1:,} of {stop[1]:,}{' so far' * is_busy}")
        else:
            self._footer.say("nothing so far" if is_busy else view.no_match)

    def _in_view(self, search: Matches) -> Generator[float, None, tuple[Sequence[int], int]]:
        """The matches that the filter and the narrowing leave, and how many they are."""
        viewer, view = self._viewer, self._panes.view
        moment, only = viewer.moment, viewer.outline.only
        row_filter = viewer.outline.layout.row_filter
        if not (row_filter or only):
            return search.indices, search.count(moment.upto)
        yield from row_filter.scan() if row_filter else ()
        shows = (
            (lambda index: view.find(index) is not None)
            if isinstance(view, EventView)
            else partial(is_shown, moment, row_filter, only)
        )
        # New events can change whether a row passes a filter, but not whose session it is in.
        version = (
            viewer.version if row_filter and not row_filter.filter.picks_sessions else moment.upto
        )
        state = search, row_filter, only, view, version, viewer.store.evicted.events
        yield from self._shown.update(search, moment.upto, state, shows)
        return self._shown.indices, len(self._shown.indices)

    def _go(
        self, indices: Iterable[int | Session], away_from: Row | None = None
    ) -> Generator[float, None, int | None]:
        """Go to the first of these events that the filter and the narrowing let be shown."""
        for index in indices:
            if isinstance(index, Session):
                yield from self._listed.reading(index) if self._viewer.is_present else ()
                continue
            row = self._viewer.moment.row_of(index)
            if row and row != away_from and self._panes.go_to(row, index):
                return index
            yield 1.0
        return None
