"""What the tree says before there is any event: where it has looked, and what to try."""

import math
import time
from collections.abc import Sequence
from pathlib import Path

from aep_tui.feeds.files.feed import Files
from aep_tui.feeds.intake import Feed, FeedState
from aep_tui.feeds.run.advice import advice
from aep_tui.feeds.run.feed import Program, program_among
from aep_tui.model.skipped import Skipped
from aep_tui.text import count, one_line
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.cells import Line

_DAY = 86400
_WAYS_IN = [
    ("aep-tui demo", "a simulated fleet"),
    ("aep-tui events.jsonl", "a file or a folder"),
    ("aep-tui http://127.0.0.1:8787", "a relay"),
]


def nothing_found(feeds: Sequence[Feed], skipped: Skipped) -> list[Line]:
    if program := program_among(feeds):
        return _nothing_sent(program, skipped)
    older = [changed for feed in feeds if isinstance(feed, Files) for changed in feed.older]
    lines: list[Line] = [[("No recent sessions." if older else "No events yet.", "bold")], []]
    lines += [[("Watching ", "dim"), (_place(f), "text"), (f"  {_state(f)}", "dim")] for f in feeds]
    if skipped.count:
        return [*lines, [], [(skipped.likely_cause(), "waiting")]]
    ways = [*_further_back(older), *_WAYS_IN]
    width = max(len(command) for command, _ in ways) + 2
    return [*lines, [], *([(cells.left(c, width), "accent"), (what, "dim")] for c, what in ways)]


def _nothing_sent(program: Program, skipped: Skipped) -> list[Line]:
    if program.status is None:
        running: Line = [("Running ", "dim"), (one_line(program.name, 200), "text")]
        return [[("No events yet.", "bold")], [], running]
    lines: list[Line] = [[(f"{program.label} {program.ending}, and sent no events.", "bold")]]
    if skipped.count:
        return [*lines, [], [(skipped.likely_cause(), "waiting")]]
    for sentence, examples in advice(program.words, program.refusals):
        lines += [[], [(sentence, "text")], *([(f"  {one}", "accent")] for one in examples)]
    return lines


def _place(feed: Feed) -> str:
    home = f"{Path.home()}/"
    return one_line(
        f"~/{feed.name.removeprefix(home)}" if feed.name.startswith(home) else feed.name
    )


def _state(feed: Feed) -> str:
    if isinstance(feed, Files) and feed.older and feed.state is FeedState.LIVE:
        return f"{len(feed.older):,} older"
    return f"{feed.state}: {one_line(feed.detail)}" if feed.detail else feed.state


def _further_back(older: list[float]) -> list[tuple[str, str]]:
    """The shortest round look back that would show some of them, and then all."""
    if not older:
        return []
    ages = [(time.time() - changed) / _DAY for changed in older]
    days = next((days for days in (1, 7, 30) if days > min(ages)), math.inf)
    some = sum(age < days for age in ages)
    everything = "aep-tui --since all", count(len(ages), "older session")
    nearer = f"aep-tui --since {days}d", count(some, "older session")
    return [nearer, everything] if some < len(ages) else [everything]
