"""How a request looks in the attention panel. Whatever an agent wrote is set behind a bar."""

import math
import re
from collections.abc import Iterator

from aep_tui.control.draft import Draft
from aep_tui.formats.prompt import ALWAYS
from aep_tui.model.reading.moment import Moment
from aep_tui.model.session import Kind
from aep_tui.protocol.question import Choice, Field
from aep_tui.query.attention.queue import Pending
from aep_tui.query.inspecting import details
from aep_tui.query.inspecting.details import Passage
from aep_tui.query.tree.caption import Captions
from aep_tui.text import age, one_line, safe
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.cells import Line

BAR = "   │ ", "waiting"
_VERBS = {
    "permission": "asks permission",
    "input": "asks for input",
    "auth": "asks for a secret",
    "review": "asks for a review",
    "form": "has a form",
}
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_DIGITS = 9
_CHOICES = 60


def heading(pending: Pending, captions: Captions, status: Line, width: int) -> Line:
    """Who asks what, for how long, and when it expires."""
    question, now = pending.question, pending.ask.session.clock(captions.now)
    times: list[Line] = [status]
    if pending.request.is_open and pending.request.is_cut_off:
        ended = "session" if captions.moment.summary(pending.ask.session).has_ended else "run"
        times.append([(f"its {ended} has ended", "dim")])
    elif question.has_expired(now) or pending.is_dead:
        times.append([(why_over(pending, now), "dim")])
    elif pending.request.is_open:
        if question.asked_at is not None:
            times.append([("waiting " * (width >= 70) + age(now - question.asked_at), "waiting")])
        remaining = math.inf if question.expires_at is None else question.expires_at - now
        if remaining < (math.inf if width >= 90 else 60 if width >= 70 else 0):
            times.append([(f"expires in {age(remaining)}", "failed" if remaining < 15 else "dim")])
    end = [("  ", ""), *cells.joined(times)]
    return cells.spread(naming(pending, captions, width - cells.width_of(end)), end, width)


def naming(pending: Pending, captions: Captions, width: int) -> Line:
    """Who asks, in which project and session, and what about."""
    moment, session, call = captions.moment, pending.ask.session, pending.call
    about = moment.headline(pending.request.asked if call is None else call).event
    subject = about.subject if call is None else about.tool_name
    role = "dim" if pending.is_dead else "text"
    who = [(one_line(session.agent, 30), "dim" if pending.is_dead else "bold")]
    who += [(" " + captions.whereabouts(session), "dim")]
    name = [(short(session.name), "dim")]
    what = [[(_VERBS.get(pending.question.kind, "needs attention"), role)]]
    what += [[(one_line(subject, 40), role)]] if subject else []
    room = width - 3 - cells.width_of(cells.joined([who, name, *what]))
    if room < -3 and subject and pending.question.kind == "permission":
        del what[0]  # the options say as much, and the tool matters more
    host = moment.prompts.host(session)
    if room >= 12 and host.kind is Kind.SESSION and (title := moment.summary(host).title):
        name.insert(0, (cells.cut(title, min(room - 1, 40)) + " ", role))
    return cells.joined([who, name, *what])


def why_over(pending: Pending, now: float) -> str:
    return "expired" if pending.question.has_expired(now) else "over"


def body(pending: Pending, moment: Moment) -> Iterator[Passage]:
    """The whole prompt, and the whole of the call that it is about."""
    question = pending.question
    if question.prompt is None:
        yield Passage("The prompt was withheld by the capture level.", "dim")
    else:
        yield Passage(question.prompt)
    cause = moment.headline(pending.request.asked).event.cause
    if pending.call is not None:
        yield from details.arguments(moment.journal.record(pending.call))
    elif cause and moment.store.index_of(pending.ask.session.source, cause) is None:
        yield Passage("The event that led to this request has not been seen.", "dim")
    if question.context:
        yield from details.arguments({"data": {"args": question.context}})


def controls(draft: Draft, width: int, most: int, *, is_active: bool) -> list[Line]:
    """About `most` lines of the fields and options, around the one that the person is at."""
    lines: list[Line] = []
    wanted, picked = 0, []
    stops = range(draft.last_stop + 1)[max(draft.stop - most, 0) : draft.stop + most + 1]
    span = min(
        max((len(_label(f)) for f in draft.question.fields[stops[0] : stops.stop]), default=0), 28
    )
    for stop in stops:
        is_here = is_active and stop == draft.stop
        before = len(lines)
        for line in _stop(draft, stop, width, span, is_here):
            lines += ([("   ", ""), *part] for part in cells.wrap(line, width - 4))
        if is_here:
            roles = [" ".join(role for _, role in line) for line in lines[before:]]
            marked = [n for n, role in enumerate(roles) if "caret" in role or "underline" in role]
            wanted = before + (marked[-1] if marked else 0)
            picked = [before + n for n, role in enumerate(roles) if "reverse" in role]
        if len(lines) > wanted + most and stop >= draft.stop:
            break
    top = max(min(wanted - most // 2, len(lines) - most), 0)
    end = top + most + (top + most + 1 == len(lines))  # saying "more" takes a line too
    if picked and draft.adds_rule:
        top, end = min(top, picked[0]), max(end, picked[-1] + 1)
    return lines[top:end] + [[("   ↓ more", "dim")]] * (end < len(lines))


def name_of(choice: Choice) -> str:
    """Labels can be placeholders, or mislead, so the id shows wherever it says something else."""
    label = safe(choice.label).replace("\n", " ↵ ")
    is_plain = choice.label.casefold().replace(" ", "_") == choice.id.casefold().replace("-", "_")
    is_plain |= choice.id == ALWAYS and choice.label.startswith("Always allow ")
    return (
        label if is_plain or choice.label == choice.id else f"{label} [{one_line(choice.id, 60)}]"
    )


def short(name: str) -> str:
    """A UUID is cut to its end, since those that are made from the time all begin alike."""
    return f"…{name[-8:]}" if _UUID.fullmatch(name) else one_line(name, 24)


def _stop(draft: Draft, stop: int, width: int, span: int, is_here: bool) -> Iterator[Line]:
    field = draft.question.fields[stop] if stop < draft.last_stop else None
    editor, is_typing = draft.editors[stop], is_here and draft.is_typing
    words = cells.typed(editor, is_secret=draft.question.is_secret, has_caret=is_typing)
    # Of a great many choices, only those near the pointer or the pick can be on the screen.
    near = (draft.pointer if is_here else None) or next(iter(draft.picks[stop]), 0)
    listed = range(len(draft.choices(stop)))[max(near - _CHOICES, 0) : near + _CHOICES]
    choices = [_choice(draft, stop, number, is_here) for number in listed]
    if choices and (is_typing or editor.text):
        choices.append([("other: " if field else "words: ", "dim"), *words])
    elif not choices and (field or (is_typing or editor.text)):
        choices = [[("› ", "accent" if is_here else "dim"), *words]]
    elif not choices and draft.question.fields:
        choices = [[(" Send ", "accent reverse" if is_here else "dim")]]
    role = "accent bold" if is_here else "text"
    label = [(_label(field).ljust(span) + "  ", role)] if field else []
    inline = label + cells.joined(choices, ("  ", ""))
    if cells.width_of(inline) <= width - 4:
        yield from [inline] if inline else []
    elif field is None:
        yield from _flowed(choices, width - 4)
    else:
        yield label
        yield from ([("  ", ""), *choice] for choice in choices)


def _flowed(choices: list[Line], width: int) -> Iterator[Line]:
    """As many to a line as fit there whole."""
    line: Line = []
    for choice in choices:
        if line and cells.width_of(line + choice) + 2 > width:
            yield line
            line = []
        line = cells.joined([line, choice], ("  ", ""))
    yield line


def _label(field: Field) -> str:
    bounds = (("min", field.low), ("max", field.high))
    notes = [f"{sign} {bound}" for sign, bound in bounds if bound is not None]
    notes += ["any"] if field.multi else []
    label = safe(field.label).replace("\n", " ↵ ") + "*" * field.required
    return f"{label} ({', '.join(notes)})" if notes else label


def _choice(draft: Draft, stop: int, number: int, is_here: bool) -> Line:
    choice, is_picked = draft.choices(stop)[number], number in draft.picks[stop]
    is_boolean = stop < draft.last_stop and draft.question.fields[stop].type == "boolean"
    tag = f"@pick:{stop}:{number}"
    pointer = "underline" if is_here and draft.pointer == number else ""
    digit = str(number + 1) if number < _DIGITS else "·"
    name = choice.label if is_boolean else name_of(choice)
    if is_picked:
        return [(f"{digit} {name} ✓", f"accent bold reverse {pointer} {tag}")]
    return [
        (digit, f"{'key' if is_here else 'dim'} {tag}"),
        (f" {name}  ", f"text {pointer} {tag}"),
    ]
