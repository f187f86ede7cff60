"""The inspector on a long session: its chart of runs, and the agent's state in a replay."""

import time

from support.events import view
from support.inspecting import busy_agent, counting_agent, inspected, rewind

from aep_tui.model.reading.agent_state import AgentState
from aep_tui.pacing import finish
from benchmarks import harness

_PATCHES = 100_000
_STEPS = 200


def milliseconds(work, times=1):
    began = time.process_time()
    for number in range(times):
        work(number)
    return f"{(time.process_time() - began) * 1000 / times:.1f}"


def main():
    runs, patches = view(busy_agent(5000).events), view(counting_agent(_PATCHES).events)
    inspected(view(busy_agent(1).events))  # the prices are loaded once

    def state(upto):
        return AgentState.of(rewind(patches, upto).moment, patches.store.sessions[0])

    last = _PATCHES + 1
    figures = {
        "5,000 runs, first drawn": milliseconds(lambda _: inspected(runs)),
        "5,000 runs, drawn again": milliseconds(lambda _: inspected(runs), 5),
        "100,000 patches, first applied": milliseconds(lambda _: finish(state(last).catch_up())),
        "a step back": milliseconds(lambda n: state(last - n).channels, _STEPS),
        "a step on": milliseconds(lambda n: state(last - _STEPS + n).channels, _STEPS),
        "a jump": milliseconds(lambda n: state(n * 37_813 % _PATCHES + 1).channels, 20),
    }
    harness.print_table(["", "CPU ms"], list(figures.items()))
