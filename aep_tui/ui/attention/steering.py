"""The keys that cancel, pause and resume an agent."""

from aep_tui.control.outbox import Outbox, Phase
from aep_tui.errors import UserError
from aep_tui.model.reading.rows import Row, Run
from aep_tui.model.session import Session
from aep_tui.protocol.event import CANCEL, PAUSE, RESUME
from aep_tui.query.tree.table import host
from aep_tui.text import one_line
from aep_tui.ui.attention.instructor import Instructor
from aep_tui.ui.footer import Footer
from aep_tui.ui.panes import Panes


class Steering:
    def __init__(
        self, panes: Panes, footer: Footer, outbox: Outbox, instructor: Instructor
    ) -> None:
        self._panes = panes
        self._footer = footer
        self._outbox = outbox
        self._instructor = instructor

    def offers(self) -> list[str]:
        """The actions that the selected session's agent says that it accepts."""
        offered = ["instruct"] if self._instructor.is_offered else []
        for command in (CANCEL, PAUSE, RESUME):
            try:
                self._target(command)
            except UserError:
                continue
            offered.append(command.removeprefix("control."))
        return offered

    def action_cancel(self) -> None:
        session, run, _ = self._target(CANCEL)
        what = "the whole of" if run is None else f"run {one_line(run, 40)} of"
        question = f"Cancel {what} {_name(session)}?"
        self._footer.confirm(question, lambda: self._send(session, CANCEL, run))

    def action_pause(self) -> None:
        self._ask("Pause", PAUSE)

    def action_resume(self) -> None:
        self._ask("Resume", RESUME)

    def _ask(self, verb: str, command: str) -> None:
        """Always, since a cursor that is following may have just moved to another agent."""
        session = self._target(command).session
        self._footer.confirm(f"{verb} {_name(session)}?", lambda: self._send(session, command))

    def _target(self, command: str) -> Row:
        row = self._panes.selected_row()
        if not self._panes.viewer.is_present:
            raise UserError("This is the past: return to the present first.")
        self._outbox.rules.channel_for_steering(row.session, command)
        run = self._panes.viewer.moment.item(row._replace(head=None))
        if command == CANCEL and isinstance(run, Run) and run.end:
            raise UserError("This run has ended. To cancel the session, select its own line.")
        return row

    def _send(self, session: Session, command: str, run: str | None = None) -> None:
        async def send() -> None:
            attempt = await self._outbox.steer(session, command, run)
            outcome = "Accepted." if attempt.phase is Phase.ACCEPTED else attempt.detail
            self._panes.app.tell(f"{verb} {_name(session)}: {outcome}")

        verb = command.removeprefix("control.").capitalize()
        self._footer.say(f"{verb}: sending…")
        self._panes.run_worker(send())


def _name(session: Session) -> str:
    where = f" on {name}" if (name := host(session)) else ""
    return one_line(f"{session.agent} {session.name}{where}", 100)
