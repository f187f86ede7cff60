"""Exporting, at three sizes. Each tenfold should take about ten times as long."""

import time

from support.events import Agent, view
from support.pages import pieces_of

from benchmarks import harness, scaling

REPLY = "It **works** now: see `app.py`.\n\n- one\n- [two](https://example.org)\n\n```\nok\n```"
KNOTS = ["[a](", "[", "*a_", "`a``", "> a\nb\n", "a|b\n-|-\n", "<a:", "- ", "[a](<", "![[]("]


def runs(size):
    agent = Agent()
    for number in range(size):
        agent.emit("run.started", {"prompt": "go on"}, run=(run := f"r{number}"))
        agent.call(run=run)
        agent.end(run=run, data={"result": "a line of output\n" * 40})
        agent.call("Write", run=run, args={"file_path": f"/{number}", "content": "a line\n" * 20})
        agent.end(name="Write", run=run)
        agent.emit("run.finished", {"summary": REPLY}, run=run)
    return agent.events


def deltas(size):
    agent = Agent()
    return [agent.emit("stream.delta", {"text": "word "}, subject="m") for _ in range(size)]


def knotted_markdown(size):
    agent = Agent()
    texts = (f"{knot * (3900 // len(knot))}\n\n" * size for knot in KNOTS)
    return [agent.emit("message.agent.replied", {"text": text}) for text in texts]


CASES = {runs: 50, scaling.subagents: 50, deltas: 500, knotted_markdown: 1}


def measure(events, suffix):
    """The processor's time in all, and for the longest step, during which no key is heard."""
    pieces, longest = pieces_of(view(events), suffix), 0
    began = last = time.process_time()
    for _ in pieces:
        longest = max(longest, -last + (last := time.process_time()))
    return f"{last - began:.2f} s ({longest * 1000:.0f} ms)"


def main():
    measure(runs(1), "html")  # imports, and the template
    rows = [
        [f"{size:,} {make.__name__.replace('_', ' ')}", suffix]
        + [measure(make(size * times), suffix) for times in (1, 10, 100)]
        for make, size in CASES.items()
        for suffix in ("html", "md")
    ]
    harness.print_table(["In all (the longest step)", "", "1×", "10×", "100×"], rows)
