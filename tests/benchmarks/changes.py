"""Working out a session's changed files: all of it, its longest step, and again with no news."""

import random
import time

from support.events import Agent, view

from aep_tui.formats.edits import EDITS
from aep_tui.model.reading.rows import Row
from aep_tui.pacing import finish
from aep_tui.query.changes.files import Changes
from benchmarks import harness


def cases(seed):
    small = [
        {"path": f"{n % 100}.py", "diff": f"@@ -{n + 1} +{n + 1} @@\n-old {n}\n+new {n}\n"}
        for n in range(2500)
    ]
    yield "2,500 edits among 25,000 calls", [e for edit in small for e in [edit] + [None] * 9]
    lines = [f"line {n}\n" for n in range(20_000)]
    shuffled = random.Random(seed).sample(lines, len(lines))
    yield "20,000 lines written", [{"path": "f", "kind": "add", "new": "".join(lines)}]
    yield "20,000 lines shuffled", [{"path": "f", "old": "".join(lines), "new": "".join(shuffled)}]


def measure(edits):
    agent = Agent()
    for number, edit in enumerate(edits):
        agent.call(run=(run := f"r{number // 50}"))
        agent.end(run=run, data={EDITS: [edit]} if edit else {})
    viewer = view(agent.events)
    changes, times = Changes(viewer.moment, Row(viewer.store.sessions[0])), [time.process_time()]
    times += [*(time.process_time() for _ in changes.update()), time.process_time()]
    finish(changes.update())
    again, longest = time.process_time() - times[-1], max(map(float.__sub__, times[1:], times))
    return (f"{seconds * 1000:.0f}" for seconds in (times[-1] - times[0], longest, again))


def main(seed):
    rows = [(name, *measure(edits)) for name, edits in cases(seed)]
    harness.print_table(["ms of CPU", "All", "Longest step", "Again"], rows)
