"""The agent's own state, and what the last patch changed in it."""

import json
from collections.abc import Iterator
from itertools import islice

from aep_tui.model.reading.agent_state import AgentState, Channel
from aep_tui.model.reading.moment import Item, Moment
from aep_tui.model.reading.patching import Change
from aep_tui.model.reading.rows import Note
from aep_tui.model.reading.summary import Summary
from aep_tui.pacing import Job
from aep_tui.protocol import codec
from aep_tui.query.inspecting.blocks import Block, Labelled
from aep_tui.query.inspecting.details import GAP, Passage, heading, indented
from aep_tui.text import clock, one_line

_KEYS_SHOWN = 20
_CHANGES_SHOWN = 20
_VALUE_SHOWN = 120
_PIECE, _IN_PIECES = 2000, 40_000
"""The top of a state is highlighted a few characters at a time, so that it shows at once."""
_GAPS = "Some events are missing. If one was a patch, this differs from the agent's state."


def catch_up(moment: Moment, item: Item) -> Job:
    """After this, `of` is quick."""
    return state.catch_up() if (state := _state(moment, item)) else iter(())


def of(moment: Moment, item: Item, *, utc: bool, is_ready: bool) -> Iterator[Block]:
    """For a session, at this moment. For a state event, just after it."""
    if (state := _state(moment, item)) is None:
        return
    if not is_ready:
        yield from (*heading("State"), Passage("Applying its patches…", "dim"))
        return
    latest_first = reversed(state.channels.items())
    shown = sorted(islice(latest_first, _KEYS_SHOWN if isinstance(item, Summary) else 1))
    # Everything is put into words now, before another moment is read.
    blocks = [block for key, channel in shown for block in _channel(moment, key, channel, utc)]
    others = len(state.channels) - len(shown) if isinstance(item, Summary) else 0
    for block in blocks:
        yield from _pieces(block.text) if isinstance(block, Passage) and block.syntax else [block]
    if others:
        yield from (GAP, Passage(f"… and the state of {others:,} more", "dim"))


def _state(moment: Moment, item: Item) -> AgentState | None:
    if isinstance(item, Summary):
        return AgentState.of(moment, item.session)
    return (
        AgentState.of(moment, item.key.session, item.key.head) if isinstance(item, Note) else None
    )


def _channel(moment: Moment, key: str, channel: Channel, utc: bool) -> Iterator[Block]:
    rev = "" if channel.rev is None else f"rev {channel.rev}"
    yield from heading(" · ".join(filter(None, ("State", one_line(key, 60), rev))))
    if channel.unknown:
        index, why = channel.unknown
        since = clock(moment.headline(index).time, utc=utc)
        yield Labelled("? ", f"Unknown since {since}: {why}.", "text", "waiting bold")
        return
    if channel.has_gaps:
        yield Labelled("? ", _GAPS, "dim", "waiting bold")
    if changes := channel.changes:
        yield Passage(f"patched at {clock(moment.headline(channel.index).time, utc=utc)}", "dim")
        yield from map(_change, changes[:_CHANGES_SHOWN])
        if (more := len(changes) - _CHANGES_SHOWN) > 0:
            yield Passage(f"… {more:,} more", "dim")
        yield GAP
    yield Passage(indented(codec.encode(channel.state)), syntax="json")


def _change(change: Change) -> Labelled:
    op, path, old, new = change
    path = path or "the whole state"
    if op == "remove":
        return Labelled("- ", f"{path}: {_brief(*old)}", "failed", "failed")
    now = {"move": f"moved from {new}", "copy": f"copied from {new}"}.get(op) or _brief(new)
    if old:
        return Labelled("~ ", f"{path}: {_brief(*old)} → {now}", "text", "waiting")
    return Labelled("+ ", f"{path}: {now}", "done", "done")


def _brief(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _VALUE_SHOWN else text[: _VALUE_SHOWN - 1] + "…"


def _pieces(text: str) -> Iterator[Passage]:
    start = 0
    while start < _IN_PIECES and (end := text.find("\n", start + _PIECE)) >= 0:
        yield Passage(text[start:end], syntax="json")
        start = end + 1
    yield Passage(text[start:], syntax="json")
