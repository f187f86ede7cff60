"""Which of many open subagents an end belongs to."""

import random
from itertools import takewhile

import pytest
from support.events import Agent, load

from aep_tui.model.journal import NEVER
from aep_tui.model.storage import spans


def best(open_spans, names):
    """The rule, by looking at every one."""

    def rank(start):
        pairs = list(zip(open_spans[start], names, strict=True))
        return open_spans[start] == names, [bool(a) and a == b for a, b in pairs]

    def may_be(start):
        pairs = zip(open_spans[start], names, strict=True)
        return not any(a and b for a, b in takewhile(lambda p: not p[0] or p[0] != p[1], pairs))

    return max(filter(may_be, open_spans), key=rank, default=None)


@pytest.mark.parametrize("seed", range(20))
def test_an_end_takes_the_oldest_of_those_that_it_names_best(seed):
    chance, agent, open_spans, expected = random.Random(seed), Agent(), {}, {}
    for index in range(300):
        child, subject, kind = names = tuple(chance.choice([None, "a", "b", "c"]) for _ in range(3))
        how = chance.choice(["started", "stopped"])
        data = {"child": child and {"session": child}, "agent_type": kind}
        agent.emit(f"delegation.subagent.{how}", data, subject=subject)
        if how == "started":
            open_spans[index], expected[index] = names, NEVER
        else:
            open_spans.pop(start := best(open_spans, names), None)
            expected[index if start is None else start] = index
    own = load(agent.events).sessions[0].timeline.own
    assert dict(zip(own.heads, own.ends, strict=True)) == expected


def test_an_end_does_not_look_at_every_open_step(monkeypatch):
    looks = []

    class Watched(spans.OpenSpan):
        names = property(lambda span: looks.append(span) or span[2])

    monkeypatch.setattr(spans, "OpenSpan", Watched)
    agent = Agent()
    for how, numbers in (("started", range(300)), ("finished", reversed(range(300)))):
        for number in numbers:
            agent.emit(f"run.step.{how}", run="r1", step=f"s{number}")
    run = load(agent.events).sessions[0].timeline.runs["r1"]
    assert list(run.ends) == list(reversed(range(300, 600)))
    assert 0 < len(looks) < 5 * 300
