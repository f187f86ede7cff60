"""The keys that copy events, and save them, the decisions or a page to files."""

import asyncio
from collections.abc import Awaitable, Sequence

from aep_tui.control.keystrokes import Keystrokes
from aep_tui.control.opening import Opening
from aep_tui.errors import UserError
from aep_tui.feeds.intake import FeedState
from aep_tui.model.reading.rows import Row
from aep_tui.pacing import drive
from aep_tui.query.audit import sheet
from aep_tui.query.audit.ledger import Ledger
from aep_tui.query.sharing import events, files
from aep_tui.query.sharing.masker import Masker
from aep_tui.text import count
from aep_tui.ui.footer import Choice, Footer
from aep_tui.ui.listed import Listed
from aep_tui.ui.panes import Panes
from aep_tui.ui.views.decisions import DecisionsView

_POLL_SECONDS = 0.05
_CALM_POLLS = 10  # a feed takes a moment to begin on the files that the index has left to it
_CLIPBOARD_BYTES = 700_000  # tmux drops an escape sequence of more than a megabyte


class Saver:
    def __init__(
        self, panes: Panes, footer: Footer, listed: Listed, keystrokes: Keystrokes
    ) -> None:
        self._keystrokes = keystrokes
        self._listed = listed
        self._panes = panes
        self._footer = footer
        self._viewer = panes.viewer

    def action_copy(self) -> None:
        indices = self._events()
        text = b"\n".join(map(self._viewer.store.journal.line, indices))
        key = self._panes.context.key_for("save")
        if len(text) > _CLIPBOARD_BYTES:
            raise UserError(
                f"That is too large for a terminal's clipboard: {key} saves it to a file."
            )
        self._panes.app.copy_to_clipboard(text.decode(errors="replace"))
        # Neither a terminal nor tmux says whether it has heeded that.
        sent = f"Sent {count(len(indices), 'event')} to the terminal's clipboard"
        self._footer.say(f"{sent}. If nothing pastes, {key} saves a file.")

    def action_save(self) -> None:
        indices = self._events()
        name = self._viewer.moment.headline(indices[0]).event.id
        self._start(self._write(indices, name, exact=True))

    def action_export(self) -> None:
        if isinstance(self._panes.view, DecisionsView):
            self._start(self._write_decisions("csv"))
        else:
            self._start(self._write_under(self._panes.selected_row()))

    def action_export_filtered(self) -> None:
        is_decisions = isinstance(self._panes.view, DecisionsView)
        self._start(self._write_decisions("jsonl") if is_decisions else self._write_shown())

    def action_share(self) -> None:
        self._offer(self._panes.selected_row(), Opening(self._keystrokes))

    def _offer(self, row: Row, opening: Opening) -> None:
        what, keys = f"this {'session' if row.run is None else 'run'}", self._keystrokes

        def share(form: str, suffix: str) -> None:
            def write() -> None:
                self._footer.say("Writing the page…")
                self._start(self._write_page(row, suffix))

            if opening.may_be_in_a_word(keys.time, is_printable=keys.is_printable):  # "Show"
                self._footer.confirm(f"Save {what} as {form}?", write, sends=False)
            else:
                write()

        wider = Choice("s", "the whole session", lambda: self._offer(Row(row.session), opening))
        self._footer.choose(
            f"Share {what} as",
            Choice("h", "HTML", lambda: share("HTML", "html")),
            Choice("m", "Markdown", lambda: share("Markdown", "md")),
            *([] if row.run is None else [wider]),
        )

    def _events(self) -> list[int]:
        if indices := self._panes.selected_events():
            return indices
        raise UserError("This line has no event of its own.")

    def _start(self, writing: Awaitable[str]) -> None:
        async def tell() -> None:
            try:
                self._footer.say(await writing)
            except UserError as error:
                self._footer.say(str(error))

        self._panes.run_worker(tell())

    async def _write_under(self, row: Row) -> str:
        await self._listed.read([row.session])
        indices = events.under(self._viewer.moment, row)
        return await self._write(indices, f"{row.session.name}-{row.run or ''}")

    async def _write_page(self, row: Row, suffix: str) -> str:
        from aep_tui.query.sharing import pages  # its libraries are slow to import

        await self._listed.read([row.session])
        viewer, masker = self._viewer, Masker()
        whole = Row(viewer.moment.prompts.host(row.session), row.run)
        page = pages.page(viewer.moment, [whole], viewer.bookmarks, masker, suffix, utc=viewer.utc)
        path = await files.save(page, f"{whole.session.name}-{whole.run or ''}", suffix)
        return f"Saved the {'session' if row.run is None else 'run'}, {masker.outcome}, to {path}"

    async def _write_shown(self) -> str:
        outline, indices = self._viewer.outline, set[int]()
        row_filter = outline.layout.by_rows
        everyone = row_filter and not outline.only
        listed = [s for s in (outline.sessions if everyone else outline.tops()) if s.brief]
        await self._listed.read(listed)
        await drive(row_filter.scan() if row_filter else iter(()))
        outline.update(listed)
        await drive(events.shown(outline, indices))
        return await self._write(sorted(indices), "filtered")

    async def _write_decisions(self, form: sheet.Form) -> str:
        """From a ledger of its own, since the view's goes on changing meanwhile."""
        viewer, ledger = self._viewer, Ledger(self._viewer)
        self._footer.say("Exporting the decisions…")
        left_out = await self._read_all() if viewer.is_present else ""
        await drive(ledger.update())
        if not ledger.lines:
            raise UserError("There is no decision to export.")
        path, saved, secrets = await sheet.save(filter(None, map(ledger.entry, ledger.lines)), form)
        masked = f"with {count(secrets, 'secret')} masked"
        said = f"Saved {count(saved, 'decision')}, {masked}, to {path}"
        return f"{said}; left out: {left_out}" if left_out else said

    async def _read_all(self) -> str:
        """Wait for every backlog and all the history. Returns what there is no room for."""
        feeds, viewer, calm = self._panes.context.feeds, self._viewer, _CALM_POLLS
        while True:
            is_busy = self._listed.is_busy or any(f.state is FeedState.LOADING for f in feeds)
            if (calm := 0 if is_busy else calm + 1) > _CALM_POLLS:
                break
            await asyncio.sleep(_POLL_SECONDS)
        if not (left_out := self._listed.status):  # the view that wanted it may have been closed
            only = viewer.outline.only
            await self._listed.read([only] if only else viewer.store.listed.values())
        return left_out

    async def _write(self, indices: Sequence[int], name: str, *, exact: bool = False) -> str:
        masker = Masker(is_on=not exact)
        lines = events.lines(self._viewer.store.journal, indices, masker)
        path = await files.save(lines, name, "jsonl")
        masked = "" if exact else f", {masker.outcome},"
        return f"Saved {count(len(indices), 'event')}{masked} to {path}"
