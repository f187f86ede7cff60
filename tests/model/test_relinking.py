"""Links are made again only where something has changed, and come out as if all had been."""

import random

import pytest
from support.events import Agent, load, view

from aep_tui.model.reading.hierarchy import Hierarchy


def tangle(chance):
    """Names that repeat, claims that compete, and circles."""
    agents = [Agent(f"s{chance.randrange(25)}", f"host-{number}") for number in range(25)]
    for agent in chance.choices(agents, k=60):
        other, run = chance.choice(agents), chance.choice(["r1", "r2", None])
        id = f"{agent.source}/{len(agent.events)}"
        if agent.events:
            how = chance.choice(["started", "stopped"])
            yield agent.emit(
                f"delegation.subagent.{how}", {"child": {"session": other.session}}, id=id, run=run
            )
        else:
            parent = {"session": other.session, "run": run} if chance.random() < 0.5 else None
            yield agent.emit(
                "session.started", {"parent": parent}, id=id, cause=f"{other.source}/1"
            )


@pytest.mark.parametrize("seed", range(30))
def test_event_by_event_and_after_any_seek_the_links_are_those_of_a_fresh_start(seed):
    def check():
        viewer.catch_up()
        ours, fresh = viewer.moment.hierarchy, Hierarchy(viewer.store)
        fresh.update(set(viewer.store.sessions), viewer.moment.upto)
        assert (ours.parents, ours.children) == (fresh.parents, fresh.children)
        assert ours.stops == fresh.stops

    chance, viewer = random.Random(seed), view([])
    for event in tangle(chance):
        load([event], viewer.store)
        check()
    assert viewer.moment.hierarchy.parents
    for position in chance.sample(range(60), 20):
        viewer.playhead.go(position)
        check()


def test_a_new_subagent_leaves_other_families_alone(monkeypatch):
    def family(name):
        child = Agent(f"{name}-child").emit("session.started", {"parent": {"session": name}})
        return [Agent(name).emit("session.started"), child]

    viewer, linked, link = view(family("a") + family("b")), [], Hierarchy._link
    monkeypatch.setattr(Hierarchy, "_link", lambda *given: linked.append(given[1]) or link(*given))
    load(family("c"), viewer.store)
    viewer.catch_up()
    assert [child.name for child in linked] == ["c-child"]
    assert len(viewer.moment.hierarchy.parents) == 3


def test_a_new_subagent_leaves_its_siblings_alone(monkeypatch):
    def subagent(name):
        delegation = {"child": {"session": name}}
        yield parent.emit("delegation.subagent.started", delegation)
        yield Agent(name).emit("session.started", {"parent": {"session": parent.session}})
        yield Agent(f"{name}'s").emit("session.started", {"parent": {"session": name}})
        yield parent.emit("delegation.subagent.stopped", delegation)

    parent, linked, link = Agent(), set(), Hierarchy._link
    viewer = view([event for name in "abc" for event in subagent(name)])
    monkeypatch.setattr(Hierarchy, "_link", lambda *given: linked.add(given[1]) or link(*given))
    for event in subagent("d"):
        load([event], viewer.store)
        viewer.catch_up()
    assert {child.name for child in linked if child} == {"d", "d's"}
    children = viewer.moment.hierarchy.children[viewer.store.sessions[0]]
    assert [child.name for child in children] == list("abcd")
