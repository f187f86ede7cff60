"""Bookmarks: what each one names, and where that is at a moment."""

import re
from collections import defaultdict
from typing import NamedTuple

from msgspec import Struct, structs

from aep_tui.errors import UserError
from aep_tui.masking import mask_text
from aep_tui.model.reading.moment import Moment
from aep_tui.model.reading.rows import Row
from aep_tui.model.session import Kind, Session
from aep_tui.model.store import Store
from aep_tui.query.tree.caption import Captions
from aep_tui.saved import Saved

_LABEL_LENGTH = 100


class Target(Struct, frozen=True, omit_defaults=True):
    """A session, or a run or an event in it, by names that are the same wherever it is read."""

    source: str
    session: str
    kind: Kind = Kind.SESSION
    run: str | None = None
    event: tuple[str, str] | None = None
    """Its `source` and `id`. A command's source is not that of the session that shows it."""


class Bookmark(Struct, frozen=True):
    """As it is saved. No text in it has been made safe to show."""

    target: Target
    note: str = ""
    what: str = ""
    title: str = ""
    time: float | None = None
    """These three stand for the row, its session and its time, where those are not loaded."""


class Place(NamedTuple):
    bookmark: Bookmark
    session: Session | None = None
    """None if that is neither loaded nor listed."""
    first: int | None = None
    """The index of its event, or of the first of its run or session, if that is loaded."""
    row: Row | None = None
    """None if it has none at this moment."""

    @property
    def note(self) -> str:
        return self.bookmark.note

    @property
    def is_later(self) -> bool:
        return self.row is None and self.first is not None


class Places:
    """Where the bookmarks are at one moment."""

    def __init__(self, moment: Moment, bookmarks: list[Bookmark]) -> None:
        self.all = [_place(moment, bookmark) for bookmark in bookmarks]
        self.all.sort(key=lambda place: (place.bookmark.time or 0, place.first or 0))
        self.by_target = {place.bookmark.target: place for place in self.all}
        self.by_event = {place.first: place for place in self.all if place.first is not None}
        self.by_row: dict[Row, list[Place]] = {}
        self._moment = moment
        for place in self.all:
            if place.row:
                self.by_row.setdefault(place.row, []).append(place)

    def within(self, session: Session) -> list[Place]:
        """Those that have a row in it or in its subagents, in order of time."""
        family = {session, *self._moment.hierarchy.descendants(session)}
        return [place for place in self.all if place.row and place.row.session in family]


class Bookmarks:
    def __init__(self) -> None:
        """There are none until `saved` is read."""
        self.saved = Saved("bookmarks", Bookmark)
        self._merged: tuple[int, list[Bookmark]] = 0, []

    @classmethod
    def load(cls) -> "Bookmarks":
        """What could not be read is told in `saved.faults`."""
        bookmarks = cls()
        bookmarks.saved.read()
        return bookmarks

    @property
    def all(self) -> list[Bookmark]:
        """Where two viewers have each written a note on one thing, it has both."""
        if self._merged[0] != (changes := self.saved.changes):
            alike = defaultdict[Target, list[Bookmark]](list)
            for bookmark in self.saved.records.values():
                alike[bookmark.target].append(bookmark)
            self._merged = changes, [_merge(each) for each in alike.values()]
        return self._merged[1]

    def at(self, moment: Moment) -> Places:
        return Places(moment, self.all)

    def names(self, target: Target) -> list[str]:
        """Its records so far, for `saved.replace`: a change replaces only what had been seen."""
        return [name for name, kept in self.saved.records.items() if kept.target == target]


def bookmark_of(captions: Captions, row: Row, event: int | None = None) -> Bookmark:
    """A new one, of a row or of one event of it. Raises UserError."""
    moment, session = captions.moment, row.session
    if moment.item(row) is None:
        raise UserError("There is nothing here to bookmark at this moment.")
    index = row.head if event is None else event
    target = Target(session.source, session.name, session.kind, row.run)
    if index is None:
        index = _index(moment.store, target, session)
    else:
        named = moment.headline(index).event
        target = structs.replace(target, run=None, event=(named.source, named.id))
    listed = session.brief.started if session.brief else None
    time = listed if index is None else moment.headline(index).time
    what, title = describe(captions, row)
    return Bookmark(target, "", _label(what), _label(title), time)


def describe(captions: Captions, row: Row) -> tuple[str, str]:
    """A row and its session, in a few words. What came of it is left out: it may be an answer."""
    moment, title = captions.moment, captions.entry(row.session).title
    if row == Row(row.session) or (item := moment.item(row)) is None:
        return "session", title
    caption = captions.of(item)
    kind = "" if row.head is None else moment.headline(row.head).event.type
    is_answer = kind.startswith(("control.", "attention.")) and kind != "attention.requested"
    return caption.label if is_answer else f"{caption.label} {caption.summary}".rstrip(), title


def _label(words: str) -> str:
    whole = re.sub(r"[!-~]+…$", "…", words)  # a credential that was cut would not be known
    return mask_text(whole.replace(" ↵ ", "\n"))[0][:_LABEL_LENGTH]


def _merge(alike: list[Bookmark]) -> Bookmark:
    notes = dict.fromkeys(bookmark.note for bookmark in alike if bookmark.note)
    return structs.replace(alike[-1], note=" / ".join(notes))


def _place(moment: Moment, bookmark: Bookmark) -> Place:
    store, target = moment.store, bookmark.target
    read = (s for s in store.named(target.session, target.kind) if s.source == target.source)
    session = next(read, None) or store.listed.get((target.source, target.session))
    index, row = _index(store, target, session), None
    if target.event:
        row = moment.row_of(index) if index is not None and index < moment.upto else None
    elif session and moment.item(Row(session, target.run)):
        row = Row(session, target.run)
    return Place(bookmark, row.session if row else session, index, row)


def _index(store: Store, target: Target, session: Session | None) -> int | None:
    if target.event:
        return store.index_of(*target.event)
    if not (session and session.events):
        return None
    return session.events[0] if target.run is None else session.first_of(target.run)
