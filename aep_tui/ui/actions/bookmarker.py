"""The keys that make, remove and follow bookmarks, and keeping those in step with the disk."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from msgspec import structs

from aep_tui.control.keystrokes import Keystrokes
from aep_tui.control.opening import Opening
from aep_tui.errors import UserError
from aep_tui.query.bookmarks import Bookmark, Place, bookmark_of
from aep_tui.text import count, one_line
from aep_tui.ui.footer import Footer
from aep_tui.ui.listed import Listed
from aep_tui.ui.panes import Panes
from aep_tui.ui.views.bookmarks import BookmarksView
from aep_tui.ui.views.view import EventView

_POLL_SECONDS = 3
"""How soon another viewer's bookmarks show here. NFS sends no word of them."""


class Bookmarker:
    def __init__(
        self, panes: Panes, footer: Footer, listed: Listed, keystrokes: Keystrokes
    ) -> None:
        self._panes = panes
        self._footer = footer
        self._listed = listed
        self._keystrokes = keystrokes
        self._viewer = panes.viewer
        self._bookmarks = panes.viewer.bookmarks
        self._changed = asyncio.Event()

    async def keep(self, tell: Callable[[str], None]) -> None:
        """The disk is left to a thread, since a home on a network can be slow."""
        saved, told = self._bookmarks.saved, set[str]()
        while True:
            is_new, changes = self._changed.is_set(), saved.changes
            self._changed.clear()
            try:
                await asyncio.to_thread(saved.write)
            except UserError as error:
                if is_new:
                    tell(f"{error} Until that is put right, bookmarks last only until you quit.")
            await asyncio.to_thread(saved.read)
            if faults := [fault for fault in saved.faults if fault not in told]:
                told.update(faults)
                more = f" And {count(len(faults) - 1, 'more file')}." if faults[1:] else ""
                tell(faults[0] + more)
            if saved.changes != changes:
                self._panes.post_message(self._panes.Changed())
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await self._changed.wait()

    def action_bookmark(self) -> None:
        place, opening = self._selected(), Opening(self._keystrokes)
        bookmark = place.bookmark if place else self._new()
        names = self._bookmarks.names(bookmark.target)

        def accept(note: str) -> None:
            noted = structs.replace(bookmark, note=note.strip())
            save = partial(self._change, names, "Note saved." if place else "Bookmarked.", noted)
            key = prompt.first_key
            if key and opening.may_be_in_a_word(key.time, is_printable=key.is_printable):
                words = f" with the note “{one_line(noted.note, 60)}”" if noted.note else ""
                self._footer.confirm(f"Bookmark this{words}?", save, sends=False)
            else:
                save()

        remove = "remove_bookmark", "remove the bookmark", partial(self._remove, names)
        # A key that is one character would be typed into the note.
        can_remove = place and len(self._panes.context.key_for(remove[0])) > 1
        hint = "a note if you like, then Enter"
        prompt = self._footer.ask(
            "bookmark: ", accept, bookmark.note, hint, remove if can_remove else None
        )

    def action_remove_bookmark(self) -> None:
        if (place := self._selected()) is None:
            raise UserError("There is no bookmark here.")
        self._remove(self._bookmarks.names(place.bookmark.target))

    def action_inspect(self) -> None:
        """In the list, Enter can go to a bookmark that has no row yet."""
        view = self._panes.view
        if not (isinstance(view, BookmarksView) and (place := view.place)):
            self._panes.action_inspect()
        elif place.session in self._viewer.moment.unread and place.row is None:
            if not self._viewer.is_present:
                key = self._panes.context.key_for("freeze")
                raise UserError(
                    f"It had not been read by this moment: {key} returns to the present."
                )
            self._footer.message = "Reading its session…"
            self._panes.run_worker(self._read_and_go(view, place))
        else:
            self._go(place)

    async def _read_and_go(self, view: BookmarksView, place: Place) -> None:
        try:
            await self._listed.read(filter(None, [place.session]))
            if self._panes.view is view and view.place and view.place.bookmark == place.bookmark:
                self._go(self._viewer.places.by_target.get(place.bookmark.target, place))
            self._footer.say("")
        except UserError as error:
            self._footer.say(str(error))

    def _go(self, place: Place) -> None:
        viewer = self._viewer
        if place.first is not None and place.is_later:
            viewer.playhead.is_playing = False
            viewer.playhead.go(viewer.store.journal.rank(place.first) + 1)
            viewer.catch_up()
            place = viewer.places.by_target.get(place.bookmark.target, place)
        if place.row is None:
            raise UserError("Its events are not loaded: open their source, or reach further back.")
        self._panes.locate(place.row)

    def _selected(self) -> Place | None:
        view, places = self._panes.view, self._viewer.places
        if isinstance(view, BookmarksView):
            return view.place
        if isinstance(view, EventView) and view.event is not None:
            return places.by_event.get(view.event)
        row = self._viewer.moment.row_for(self._panes.selected_row())
        return next(iter(places.by_row.get(row, ())), None)

    def _new(self) -> Bookmark:
        view, row = self._panes.view, self._viewer.moment.row_for(self._panes.selected_row())
        event = view.event if isinstance(view, EventView) else None
        return bookmark_of(self._viewer.captions, row, event)

    def _remove(self, names: list[str]) -> None:
        self._change(names, "Bookmark removed.")

    def _change(self, old: list[str], message: str, *new: Bookmark) -> None:
        self._bookmarks.saved.replace(old, *new)
        self._changed.set()
        self._footer.message = message
