"""What a session's events say that it is doing."""

import math
from itertools import islice

from aep_tui.formats.thread import is_transcript
from aep_tui.model.brief import Work
from aep_tui.model.journal import NEVER
from aep_tui.model.reading.facts import Facts
from aep_tui.model.reading.headline import main_argument
from aep_tui.model.reading.repeats import loop_in
from aep_tui.model.reading.rows import Call, Request, Rows, Run
from aep_tui.model.session import Kind
from aep_tui.model.state import State
from aep_tui.model.storage.run import NOTE, SPAN
from aep_tui.protocol.event import CANCEL, PAUSE, RESUME, dig
from aep_tui.text import one_line

_LOOK_BACK = 50
"""Rows, or runs. Something left open further back than this says nothing of the present."""
_ACK_WITHIN = 200
_REPLY = "x.aep-tui.message.replied"


def work_in(rows: Rows) -> Work:
    history, session = rows.history, rows.session
    period = rows.timeline.period(history.upto)
    last = history.last_time(session)
    run, outcome = _latest(rows)
    if period.end < history.upto:
        is_worse = period.outcome is not State.DONE
        return Work(last, period.outcome if is_worse else outcome, has_ended=True)
    waiting = rows.waiting
    is_in_call = _open_call(run or rows.outside) is not None
    return Work(
        last,
        outcome,
        is_open=is_in_call or run is not None,
        is_in_call=is_in_call,
        has_replied=run is not None and not is_in_call and _has_replied(run),
        asked_at=min((request.head.time or 0 for request in waiting), default=None),
        waits_until=max(map(_expiry, waiting), default=-math.inf),
        is_only_written=bool(waiting) and all(map(_is_only_written, waiting)),
        is_paused=bool(history.store.commands_and_prompts) and _is_paused(rows),
        loop=loop_in(history, run.stored) if run else None,
    )


def doing(rows: Rows, work: Work) -> str:
    """What it asks; else its plan's step, its call, or its last words."""
    if work.waits_until > 0 and (waiting := rows.waiting):
        return about(waiting[0]) or waiting[0].head.summary
    if not work.is_open:
        return _last_words(rows)
    run = _latest(rows)[0] or rows.outside
    if not work.loop and (step := Facts(rows.history, rows.session).step):
        return step
    latest = (run.row(position) for position in reversed(range(run.size)[-_LOOK_BACK:]))
    row = _open_call(run) or next((r for r in latest if isinstance(r, Call) or not work.loop), None)
    if isinstance(row, Call):
        return call_words(row)
    return _quoted(row.head.summary) if row else run.start.summary if run.start else ""


def call_words(call: Call) -> str:
    return f"{one_line(call.head.event.tool_name, 60)} {argument(call)}".strip()


def argument(call: Call) -> str:
    """A path is given from the project's folder. A command is never altered."""
    words, start = call.head.summary, call.history.at(call.run.rows.timeline.own.start)
    folder = start and (start.event.data.cwd or "").rstrip("/")
    is_path = folder and words.startswith(f"{folder}/") and not _is_command(call)
    return words.removeprefix(f"{folder}/") or words if is_path else words


def about(request: Request) -> str:
    """The call that a request is about, in a few words."""
    if call := request.call:
        return call_words(call)
    if request.is_prompt:
        asked = request.history.record(request.asked)
        tool, context = asked.get("subject") or "", dig(asked, "data", "context")
        if not tool and isinstance(context, dict):  # then these are not a call's arguments
            return one_line(" ".join(f"{name}: {value}" for name, value in context.items()))
        return one_line(f"{tool} {main_argument(context)}").strip()
    return ""


def _is_command(call: Call) -> bool:
    arguments = dig(call.history.record(call.events[0]), "data", "args")
    return isinstance(arguments, dict) and not arguments.keys().isdisjoint(("command", "cmd"))


def _latest(rows: Rows) -> tuple[Run | None, State]:
    """Its latest run that is open; and the outcome of the latest, if that has ended."""
    outcome = None
    for run in islice(rows.latest_runs(), _LOOK_BACK):
        end, state = run.ending
        if end == NEVER:
            return run, outcome or State.DONE
        outcome = outcome or (State.DONE if state is State.CUT_SHORT else state)
    return None, outcome or State.DONE


def _open_call(run: Run) -> Call | None:
    stored, upto = run.stored, run.rows.history.upto
    for slot in reversed(range(run.size)[-_LOOK_BACK:]):
        if stored.ends[slot] >= upto and stored.marks[slot] < SPAN:
            return None if (call := Call(run, slot)).is_cut_off else call
    return None


def _has_replied(run: Run) -> bool:
    is_note = (size := run.size) and run.stored.marks[size - 1] == NOTE
    return bool(is_note) and run.row(size - 1).head.event.type == _REPLY


def _last_words(rows: Rows) -> str:
    for run in (
        *islice(rows.latest_runs(), 3),
        rows.outside,
    ):  # a command such as /exit says nothing
        if run.name is not None and (end := run.end) and end.summary:
            return _quoted(end.summary) if run.stored.outcome is State.DONE else end.summary
        for position in reversed(range(run.size)[-_LOOK_BACK:]):
            if run.stored.marks[position] == NOTE:
                head = run.row(position).head
                if head.event.type in (_REPLY, "progress.status"):
                    return _quoted(head.summary)
    return ""


def _quoted(words: str) -> str:
    return f'"{words}"' if words else ""


def _expiry(request: Request) -> float:
    expires = request.history.expiry(request.asked)
    return math.inf if expires is None else expires


def _is_only_written(request: Request) -> bool:
    return not request.is_prompt and is_transcript(request.run.rows.session.source)


def _is_paused(rows: Rows) -> bool:
    """Whether the last such command that it accepted was a pause, with no new run since."""
    history, session = rows.history, rows.session
    if not history.store.named(session.name, Kind.COMMANDS):
        return False
    for index in reversed(history.hierarchy.commands_to(session)):
        command = history.headline(index).event
        if command.type in (PAUSE, RESUME, CANCEL):
            near = (i for i in rows.background if i > index - _ACK_WITHIN)
            for ack in islice(near, _ACK_WITHIN):
                said = history.headline(ack).event
                if said.type == "control.accepted" and said.cause == command.id:
                    return command.type == PAUSE and all(run.first < ack for run in rows.runs)
    return False
