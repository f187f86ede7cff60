"""How the entries of a conversation look."""

from collections.abc import Iterator
from functools import partial

from aep_tui.formats.registry import plannings
from aep_tui.formats.values import whole
from aep_tui.model.reading.rows import Call, Row
from aep_tui.model.state import State
from aep_tui.protocol.event import Task, dig
from aep_tui.query.conversation.entry import SPOKEN, Entry, Kind
from aep_tui.query.conversation.reading import Conversation
from aep_tui.query.inspecting.details import Passage
from aep_tui.query.tree.caption import Caption
from aep_tui.query.viewer import Viewer
from aep_tui.text import clock, compact, one_line
from aep_tui.ui.drawing import cells, markdown, table
from aep_tui.ui.drawing.cells import MARKS, TWISTIES, Line
from aep_tui.ui.drawing.passages import to_lines
from aep_tui.ui.drawing.reel import Part
from aep_tui.ui.drawing.rows import elapsed

PROSE = frozenset({Kind.PROMPT, Kind.REPLY, Kind.ANSWER})
"""These are always shown in full. The rest have one line, under which they open."""
HEAD: Line = [("", "")]
"""Stands for that line, which is drawn afresh as its state and its clock move."""

_MEASURE = 110
"""Longer lines are hard to read."""
_STAMPED = 70
"""The least width that has room for times."""
_LABEL = 11
_RULED = (Kind.END, Kind.COMPACTION)
_INDENT = "    ", ""
_GUTTERS = {
    Kind.PROMPT: ("  › ", "accent bold"),
    Kind.REPLY: ("  • ", "dim"),
    Kind.ANSWER: ("  ✓ ", "done bold"),
}


def parts_of(conversation: Conversation, number: int, width: int, *, is_open: bool) -> list[Part]:
    """The first is the gap above it, and its `HEAD` if it has one."""
    entry = conversation.entries[number]
    before = conversation.entries[number - 1].kind if number else None
    is_apart = before and (
        entry.kind in PROSE or before in PROSE or Kind.END in (before, entry.kind)
    )
    top: list[Line] = [[]] * bool(is_apart)
    if entry.kind in PROSE:
        return list(
            _prose(
                conversation, entry, top, min(width - (15 if width >= _STAMPED else 5), _MEASURE)
            )
        )
    head = Part("", lambda _: [*top, HEAD])
    is_open = is_open and not conversation.subagent(entry)  # which opens as a whole
    return [head, *(_inside(conversation, entry, width - 8) if is_open else ())]


def _prose(conversation: Conversation, entry: Entry, top: list[Line], room: int) -> Iterator[Part]:
    text, remark = conversation.words(entry)
    is_prompt = entry.kind is Kind.PROMPT

    def draw(text: str, *, is_first: bool, is_last: bool) -> list[Line]:
        lines = (markdown.plain if is_prompt else markdown.draw)(text, room) if text else []
        said = [*lines, *([[(remark, "dim italic")]] if remark and is_last else [])] or [[]]
        gutters = [_GUTTERS[entry.kind] if is_first else _INDENT, *[_INDENT] * len(said)]
        drawn = [[gutter, *line] for gutter, line in zip(gutters, said, strict=False)]
        return [*top, *drawn] if is_first else drawn

    texts = list((markdown.chunks if is_prompt else markdown.parts)(text.strip("\n")))
    for place, part in enumerate(texts, 1):
        yield Part(part, partial(draw, is_first=place == 1, is_last=place == len(texts)))


def _inside(conversation: Conversation, entry: Entry, room: int) -> Iterator[Part]:
    def draw(passage: Passage, text: str) -> list[Line]:
        if entry.kind is Kind.THINKING:
            lines = markdown.draw(text, min(room, _MEASURE))
            lines = [[(words, f"{role} dim") for words, role in line] for line in lines]
        else:
            lines = list(to_lines([passage._replace(text=text)], room))
        return [[("    │ ", "faint"), *line] for line in lines or [[]]]

    text = conversation.words(entry).text
    for passage in [Passage(text)] if entry.kind in SPOKEN else conversation.details(entry):
        split = markdown.parts if entry.kind is Kind.THINKING else markdown.chunks
        for chunk in split(passage.text.removesuffix("\n")):
            yield Part(chunk, partial(draw, passage))


def stamped(line: Line, time: float | None, width: int, *, utc: bool) -> Line:
    """The first line of a prompt or a reply."""
    stamp = [(clock(time, utc=utc)[:8] + "Z" * utc + " ", "dim")]
    return cells.spread(line, stamp, width) if width >= _STAMPED else line


def head(
    viewer: Viewer, conversation: Conversation, entry: Entry, width: int, *, is_open: bool
) -> Line:
    caption = _caption(viewer, conversation, entry)
    mark, role = MARKS[caption.state]
    twisty = (TWISTIES[is_open], "dim")
    outcome_role = "dim" if caption.state in (State.DONE, State.NOTE) else role.partition(" ")[0]
    if entry.kind in _RULED:
        cost = table.cost(caption.spending) if caption.spending else ""
        figures = caption.summary, caption.place, elapsed(caption), cost
        told = [[(caption.outcome, outcome_role)]] * bool(caption.outcome)
        told += [[(figure, "dim")] for figure in figures if figure]
        words = cells.joined([[(f"{mark} ", role), (caption.label, outcome_role)], *told])
        return cells.fit([twisty, *words, (" ", "")], width - 1, ("─", "faint"))
    badge = [(f"✗{caption.failures}  ", "failed")] if caption.failures else []
    figure = [("  ", ""), *badge, (elapsed(caption) + " ", "dim")]
    label = cells.cut(caption.label, max(width // 3, _LABEL)).ljust(min(_LABEL, width // 7))
    start = [twisty, (f"{mark} ", role), (label + "  ", "dim" if mark == "·" else "text")]
    room, summary = width - cells.width_of(start + figure), caption.summary
    after = [(f"→ {caption.outcome}", outcome_role)] * bool(caption.outcome)
    after += [(caption.aside, "dim italic")] * bool(caption.aside)
    after = cells.joined([[piece] for piece in after], ("  ", ""))
    if after:
        summary = cells.cut(summary, max(room // 2, room - cells.width_of(after) - 2))
    is_asking = entry.kind is Kind.REQUEST
    said = [(summary, "text" if is_asking else "dim")] * bool(summary)
    return cells.spread([*start, *cells.joined([said, after], ("  ", ""))], figure, width)


def _caption(viewer: Viewer, conversation: Conversation, entry: Entry) -> Caption:
    moment = viewer.moment
    if entry.kind in SPOKEN:
        text, remark = conversation.words(entry)
        first = text[:400].strip().partition("\n")[0].replace("**", "")
        return Caption(State.NOTE, entry.kind.value, one_line(first), aside=remark)
    child = conversation.subagent(entry)
    item = moment.item(Row(child)) if child else conversation.item(entry)
    if item is None:
        return Caption(State.NOTE, entry.kind.value)
    caption = viewer.captions.of(item)
    if child:
        caption.label, caption.aside = "subagent", ""
    elif isinstance(item, Call) and caption.label in (one.tool for one in plannings().values()):
        caption.summary = _step_in_hand(item) or caption.summary
    elif entry.kind is Kind.COMPACTION:
        size = dig(moment.journal.record(entry.first), "data", "estimated_token_count")
        caption.place = f"{compact(size)} tokens" if whole(size) else ""
    elif entry.kind is Kind.END:
        caption.summary = ""
        name = "session" if entry.row.run is None else caption.label
        caption.label = f"{name} {'finished' if caption.state is State.DONE else caption.state}"
    return caption


def _step_in_hand(call: Call) -> str:
    """A whole plan would not fit on the line."""
    task = call.end and call.end.event.data.task
    if not (isinstance(task, Task) and task.of):
        return ""
    title = one_line(task.title or "")
    return f"step {task.number} of {task.of}: {title}" if task.number else "no step left"
