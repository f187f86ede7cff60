"""Inputs that invite quadratic work. Ten times the size should take about ten times as long."""

from support.events import Agent, jsonl
from support.shared import AEP_TUI
from support.terminal import Terminal

from benchmarks import harness


def one_call_id(size):
    agent = Agent()
    for number in range(size):
        agent.call(call_id="same")
        if number % 2:
            agent.end(call_id="same")
    return agent.events


def subagents(size):
    parent, events = Agent(), []
    for number in range(size):
        run, child = f"r{number}", Agent(f"child{number}", clock=parent.clock)
        delegation = {"child": {"session": child.session}}
        events += [
            parent.emit("run.started", run=run),
            parent.emit("delegation.subagent.started", delegation, run=run),
            child.emit("session.started", {"parent": {"session": parent.session, "run": run}}),
            child.emit("session.ended"),
            parent.emit("delegation.subagent.stopped", delegation, run=run),
            parent.emit("run.finished", run=run),
        ]
    return events


def one_source(size):
    agents = (Agent(f"s{number}") for number in range(size))
    kinds = "session.started", "session.ended"
    return [agent.emit(kind, source="aep://host/agent/bot") for agent in agents for kind in kinds]


def nested_steps(size):
    agent = Agent()
    for kind, numbers in (("started", range(size)), ("finished", reversed(range(size)))):
        for number in numbers:
            agent.emit(f"run.step.{kind}", run="r1", step=f"s{number}")
    return agent.events


CASES = {one_call_id: 40_000, subagents: 15_000, one_source: 40_000, nested_steps: 40_000}


def measure(make, size):
    harness.DATA.mkdir(exist_ok=True)
    (path := harness.DATA / "scaling.jsonl").write_bytes(jsonl(events := make(size)))
    summary = harness.timed(AEP_TUI, "summary", path)
    with Terminal(AEP_TUI, path, *(["--keep", size] if make is one_source else [])) as terminal:
        return summary, terminal.wait_for(rf"{len(events):,} events.* LIVE", 120) - terminal.started


def main():
    rows = []
    for make, size in CASES.items():
        pairs = zip(measure(make, size // 10), measure(make, size), strict=True)
        cells = (f"{small:.2f} s, {large:.2f} s: {large / small:.1f}×" for small, large in pairs)
        rows.append([make.__name__.replace("_", " "), f"{size:,}", *cells])
    harness.print_table(["A tenth, and all", "Size", "`summary`", "The viewer"], rows)
