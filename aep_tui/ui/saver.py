"""The keys that copy events and save them to files."""

from collections.abc import Sequence

from aep_tui.errors import UserError
from aep_tui.pacing import drive
from aep_tui.query import export
from aep_tui.text import count
from aep_tui.ui.footer import Footer
from aep_tui.ui.panes import Panes

_CLIPBOARD_BYTES = 700_000  # tmux drops an escape sequence of more than a megabyte


class Saver:
    def __init__(self, panes: Panes, footer: Footer) -> None:
        self._panes = panes
        self._footer = footer
        self._viewer = panes.viewer

    def action_copy(self) -> None:
        events = self._events()
        text = b"\n".join(map(self._viewer.store.journal.line, events))
        if len(text) > _CLIPBOARD_BYTES:
            key = self._panes.context.key_for("save")
            raise UserError(
                f"That is too large for a terminal's clipboard: {key} saves it to a file."
            )
        self._panes.app.copy_to_clipboard(text.decode(errors="replace"))
        self._footer.say(f"Copied {count(len(events), 'event')}.")

    def action_save(self) -> None:
        events = self._events()
        name = self._viewer.moment.headline(events[0]).event.id
        self._panes.run_worker(self._write(events, name, exact=True))

    def action_export(self) -> None:
        row = self._panes.selected_row()
        name = f"{row.session.name}-{row.run or ''}"
        self._panes.run_worker(self._write(export.under(self._viewer.moment, row), name))

    def action_export_filtered(self) -> None:
        self._panes.run_worker(self._write_shown())

    def _events(self) -> list[int]:
        if events := self._panes.selected_events():
            return events
        raise UserError("This line has no event of its own.")

    async def _write_shown(self) -> None:
        indices: set[int] = set()
        await drive(export.shown(self._viewer.outline, indices))
        await self._write(sorted(indices), "filtered")

    async def _write(self, indices: Sequence[int], name: str, *, exact: bool = False) -> None:
        try:
            journal = self._viewer.store.journal
            path, secrets = await export.save(journal, indices, name, exact=exact)
            masked = "" if exact else f", with {count(secrets, 'secret')} masked,"
            self._footer.say(f"Saved {count(len(indices), 'event')}{masked} to {path}")
        except UserError as error:
            self._footer.say(str(error))
