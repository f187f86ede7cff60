"""What one person is looking at: a moment, and the choices that shape how it is shown."""

import time
from functools import partial

from aep_tui.model.journal import NEVER
from aep_tui.model.reading.moment import Moment
from aep_tui.model.session import Session
from aep_tui.model.signs import Signs
from aep_tui.model.standing import Section, Thresholds
from aep_tui.model.store import Store
from aep_tui.pacing import Job
from aep_tui.query.absence import Absence
from aep_tui.query.attention.queue import Queue
from aep_tui.query.bookmarks import Bookmarks, Places
from aep_tui.query.finding.filter import Filter
from aep_tui.query.finding.search import Matches, Needle
from aep_tui.query.memory import Memory
from aep_tui.query.playhead import Playhead
from aep_tui.query.states import States
from aep_tui.query.tree.caption import Captions
from aep_tui.query.tree.outline import Outline
from aep_tui.query.tree.row_filter import RowFilter
from aep_tui.query.tree.table import ORDERS

_STEP = 250


class Viewer:
    def __init__(
        self,
        store: Store,
        signs: Signs | None = None,
        thresholds: Thresholds | None = None,
        memory: Memory | None = None,
    ) -> None:
        self.store = store
        self.moment = Moment(store)
        self.states = States(self.moment, signs, thresholds or Thresholds(), memory)
        self.memory = self.states.memory
        self.absence = Absence(self.states)
        self.outline = Outline(self.states)
        self.playhead = Playhead(store)
        self.queue = Queue(self.moment, self.states)
        self.bookmarks = Bookmarks()
        self.filter: Filter | None = None
        self.search: Matches | None = None
        self.sought = ""
        self.order = next(iter(ORDERS))
        self.utc = False
        self.is_refiltering = False
        """Whether the outline is still partly that of an earlier filter."""
        self.version = 0
        """Goes up whenever what is shown may have changed, other than by the clock."""
        self._to_lay_out: set[Session] = set()
        self._evicted = 0
        self._changes = store.changes()
        self._places: tuple[object, Places] = None, Places(self.moment, [])

    @property
    def is_present(self) -> bool:
        return self.playhead.upto == NEVER

    @property
    def now(self) -> float:
        return time.time() if self.is_present else self.playhead.now

    @property
    def captions(self) -> Captions:
        return Captions(self.states, self.now)

    @property
    def places(self) -> Places:
        """Where the bookmarks are at the moment."""
        if self._places[0] != (key := (self.version, self.bookmarks.saved.changes)):
            self._places = key, self.bookmarks.at(self.moment)
        return self._places[1]

    def catch_up(self) -> None:
        """Bring the moment up to date with the store and the playhead. This is quick."""
        moment, changed = self.moment, self._changes.take()
        if moment.upto != self.playhead.upto:
            is_filtered = bool(self.filter) or self.is_refiltering
            changed.update(moment.move(self.playhead.upto, thorough=is_filtered))
            changed.update(() if is_filtered else self.outline.move())
            self.version += 1
        if changed:
            changed |= moment.update(changed)
        changed = self.states.update(changed, self.now)
        if marked := self.absence.update(changed, is_present=self.is_present):
            changed |= self.states.update(marked, self.now)
        if changed:
            self.version += 1
        if self.outline.layout.row_filter:
            self._to_lay_out |= changed
            changed = self._cannot_wait(changed)
        if changed:
            self.outline.update(changed)

    def _cannot_wait(self, changed: set[Session]) -> set[Session]:
        """Under a filter lines are laid out later, but not those that can no longer be drawn."""
        evicted, self._evicted = self._evicted, self.store.evicted.events
        due = changed if evicted != self._evicted else self.outline.departed(changed)
        self.is_refiltering |= len(due) > _STEP
        return set() if self.is_refiltering else due

    def filter_and_search(self) -> Job:
        """The part of catching up that may be slow: a filter, its removal, and a search."""
        row_filter = self.outline.layout.row_filter
        due, self._to_lay_out = list(self._to_lay_out), set()
        try:
            yield from row_filter.scan() if row_filter else ()
            total, step = len(due), max(len(due) // 100, _STEP)
            while due and row_filter is self.outline.layout.row_filter:
                self.outline.update(due[-step:])
                del due[-step:]
                yield 1 - len(due) / total
        finally:
            self._to_lay_out.update(due)
        self.is_refiltering &= row_filter is not self.outline.layout.row_filter or bool(due)
        if self.search:
            yield from self.search.scan()

    def set_filter(self, chosen: Filter | None) -> None:
        self.filter = chosen
        self.states.old_news.clear()
        self.outline.layout.row_filter = RowFilter(chosen, self.states) if chosen else None
        self._to_lay_out.update(self.store.sessions, self.moment.unread)
        self.is_refiltering = True
        self.version += 1

    def set_search(self, text: str) -> None:
        self.sought = text
        self.search = Matches(self.store.journal, Needle(text).find) if text else None
        self.version += 1

    def narrow(self, session: Session | None) -> None:
        self.outline.narrow(session)
        self.version += 1

    def sort(self, order: str) -> None:
        self.order, key = order, ORDERS[order]
        self.outline.sort(key and partial(key, self.states))

    def see(self, session: Session) -> None:
        """The person has looked into it."""
        if self.is_present and self.states.see(top := self.states.top(session)):
            self.store.touch([top])
            self.catch_up()

    def see_all(self) -> None:
        """Take every mark off, and let go of every failure that waits to be looked at."""
        self.store.touch(
            list(filter(self.states.see, filter(self.states.is_unseen, self._noted())))
        )
        self.catch_up()

    def take_in_notes(self) -> bool:
        """Once `memory` has read what other viewers have done. True if that may show."""
        changed = [notes for notes in self.memory.kept if notes.merge()]
        if self.memory.looks in changed:
            self.store.touch(self._noted())
        return any(notes is not self.memory.visits for notes in changed)

    def _noted(self) -> set[Session]:
        """Those for which a look may matter."""
        sections = self.states.sections
        return {*self.states.news, *sections[Section.NEEDS_YOU], *sections[Section.YOUR_TURN]}
