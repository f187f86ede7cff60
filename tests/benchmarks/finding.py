"""The list of matches and the breakdown, without the screen, in seconds of CPU time."""

import time

from support.events import Agent, jsonl, view

from aep_tui.pacing import finish
from aep_tui.query.breakdown import Breakdown
from aep_tui.query.finding.excerpt import Excerpt
from aep_tui.query.results import Results
from benchmarks import harness


def timed(name, work):
    began = time.process_time()
    work()
    return name, f"{time.process_time() - began:.3f}"


def main(seed, quick):
    viewer = view(harness.fleet(100_000 if quick else 1_000_000, seed=seed).read_bytes())
    viewer.set_search("aep")  # every event matches
    results, first, again = Results(viewer), Breakdown(), Breakdown()
    states, tops = viewer.states, viewer.outline.tops()
    huge = jsonl([Agent().end(data={"result": "Row\n" * 10_000_000 + "mug"})])
    rows = [
        timed("search", lambda: finish(viewer.search.scan())),
        timed("list every event", lambda: finish(results.update())),
        timed("list again", lambda: finish(results.update())),
        timed("excerpt from 50 MB", lambda: Excerpt.of(huge, "mug")),
        timed("breakdown", lambda: finish(first.compute(states, tops))),
        timed("breakdown again", lambda: finish(again.compute(states, tops, first))),
    ]
    harness.print_table([f"{results.total:,} events, {len(tops):,} sessions", "Seconds"], rows)
