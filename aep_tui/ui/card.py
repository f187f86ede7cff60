"""How a request looks in the attention panel. Whatever an agent wrote is set behind a bar."""

from collections.abc import Iterator

from aep_tui.control.draft import Draft
from aep_tui.editor import Editor
from aep_tui.protocol.event import host_of
from aep_tui.protocol.question import Choice, Field
from aep_tui.text import age, one_line, safe
from aep_tui.ui import ink
from aep_tui.ui.ink import Line
from aep_tui.view import details
from aep_tui.view.details import Passage
from aep_tui.view.moment import Moment
from aep_tui.view.queue import Pending

_VERBS = {
    "permission": "asks permission",
    "input": "asks for input",
    "auth": "asks for a secret",
    "review": "asks for a review",
    "form": "has a form",
}
_DIGITS = 9
_EDITOR_REACH = 2000


def heading(pending: Pending, moment: Moment, now: float, status: Line, width: int) -> Line:
    """Who asks, what about, for how long, and when it expires."""
    session, question = pending.ask.session, pending.question
    who = [
        (one_line(session.agent, 30), "dim" if pending.is_dead else "bold"),
        (f" on {one_line(host_of(session.source), 30)} ", "dim"),
        (_VERBS.get(question.kind, "needs attention"), "dim" if pending.is_dead else "text"),
    ]
    call = pending.call
    about = moment.gist(pending.request.asked if call is None else call).event
    subject = about.subject if call is None else about.tool_name
    times: list[Line] = [status]
    if moment.has_ended(session):
        times.append([("its session has ended", "dim")])
    elif question.has_expired(now):
        times.append([("expired", "dim")])
    elif pending.request.waits(moment.upto):
        if question.asked_at is not None:
            times.append([(f"waiting {age(now - question.asked_at)}", "waiting")])
        if question.expires_at is not None and width >= 70:
            remaining = question.expires_at - now
            times.append([(f"expires in {age(remaining)}", "failed" if remaining < 15 else "dim")])
    what = [[(one_line(subject, 40), "text")] if subject else []]
    name = [[(one_line(session.name, 24), "dim")]] if width >= 100 else []
    return ink.spread(ink.joined([who, *what, *name]), [("  ", ""), *ink.joined(times)], width)


def body(pending: Pending, moment: Moment) -> Iterator[Passage]:
    """The whole prompt, and the whole of the call that it is about."""
    question = pending.question
    if question.prompt is None:
        yield Passage("The prompt was withheld by the capture level.", "dim")
    else:
        yield Passage(question.prompt)
    cause = moment.gist(pending.request.asked).event.cause
    if pending.call is not None:
        yield from details.arguments(moment.journal.record(pending.call))
    elif cause and moment.store.index_of(pending.ask.session.source, cause) is None:
        yield Passage("The event that led to this request has not been seen.", "dim")
    if question.context:
        yield from details.arguments({"data": {"args": question.context}})


def controls(draft: Draft, width: int, *, is_active: bool) -> tuple[list[Line], int]:
    """The fields and options, and the number of the line that must be in view."""
    lines: list[Line] = []
    wanted = 0
    for stop in range(draft.last_stop + 1):
        is_here = is_active and stop == draft.stop
        before = len(lines)
        for line in _stop(draft, stop, width, is_here):
            lines += ([("   ", ""), *part] for part in ink.wrap(line, width - 4))
        if is_here:
            roles = [" ".join(role for _, role in line) for line in lines[before:]]
            marked = [n for n, role in enumerate(roles) if "caret" in role or "underline" in role]
            wanted = before + (marked[-1] if marked else 0)
    return lines, wanted


def typed(editor: Editor, *, is_secret: bool = False, has_caret: bool = True) -> Line:
    text, cursor = "•" * len(editor.text) if is_secret else editor.text, editor.cursor

    def shown(part: str) -> str:
        return safe(part).replace("\n", "↵")

    start = ("…" if cursor > _EDITOR_REACH else "") + shown(text[:cursor][-_EDITOR_REACH:])
    if not has_caret:
        return [(start + shown(text[cursor:][:_EDITOR_REACH]), "text")]
    under = shown(text[cursor : cursor + 1]) or " "
    return [(start, "text"), (under, "caret"), (shown(text[cursor + 1 :][:_EDITOR_REACH]), "text")]


def name_of(choice: Choice) -> str:
    """Labels can be placeholders, or mislead, so the id shows wherever it says something else."""
    label = safe(choice.label).replace("\n", " ↵ ")
    is_plain = choice.label.casefold().replace(" ", "_") == choice.id.casefold().replace("-", "_")
    return (
        label if is_plain or choice.label == choice.id else f"{label} [{one_line(choice.id, 60)}]"
    )


def _stop(draft: Draft, stop: int, width: int, is_here: bool) -> Iterator[Line]:
    field = draft.question.fields[stop] if stop < draft.last_stop else None
    editor, is_typing = draft.editors[stop], is_here and draft.is_typing
    words = typed(editor, is_secret=draft.question.is_secret, has_caret=is_typing)
    choices = [_choice(draft, stop, n, is_here) for n in range(len(draft.choices(stop)))]
    if choices and (is_typing or editor.text):
        choices.append([("other: " if field else "words: ", "dim"), *words])
    elif not choices and (field or (is_typing or editor.text)):
        choices = [[("› ", "accent" if is_here else "dim"), *words]]
    elif not choices and draft.question.fields:
        choices = [[(" Send ", "accent reverse" if is_here else "dim")]]
    label = _label(draft, field, is_here) if field else []
    inline = label + ink.joined(choices, ("  ", ""))
    if ink.width_of(inline) <= width - 4:
        yield from [inline] if inline else []
    else:
        yield from [label] if label else []
        yield from ([("  " if label else "", ""), *choice] for choice in choices)


def _label(draft: Draft, field: Field, is_here: bool) -> Line:
    def words(one: Field) -> str:
        bounds = [
            f"{sign} {v}" for sign, v in (("min", one.low), ("max", one.high)) if v is not None
        ]
        notes = [*bounds, *(["any"] if one.multi else [])]
        label = safe(one.label).replace("\n", " ↵ ") + "*" * one.required
        return f"{label} ({', '.join(notes)})" if notes else label

    span = min(max(len(words(one)) for one in draft.question.fields), 28)
    return [(words(field).ljust(span) + "  ", "accent bold" if is_here else "text")]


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
