"""A viewer that has kept up with every change shows what a new one would."""

import random
import time

import pytest
from support.events import Agent, lines_of, load

from aep_tui.model.eviction import Keep, evict
from aep_tui.model.journal import NEVER
from aep_tui.model.signs import Known, Sign, Signs
from aep_tui.model.standing import Section
from aep_tui.model.store import Store
from aep_tui.pacing import finish
from aep_tui.protocol.event import format_time
from aep_tui.query.finding.filter import Filter
from aep_tui.query.tree.outline import Heading
from aep_tui.query.viewer import Viewer

FILTERS = ["state:stuck,gone", "-state:idle", "project:p1", "session:s1,s2", "state:running"]
SIGNS = [None, Sign.ALIVE, Sign.IDLE, Sign.BLOCKED, Sign.DEAD]


class Fleet:
    def __init__(self, seed):
        self.chance, self.now, self.late = random.Random(seed), 1_800_000_000, []
        self.agents = [Agent(f"s{number}") for number in range(7)]
        for agent in self.agents:  # so that a subagent shares its parent's process
            agent.source = "aep://host/agent/bot"
        self.store = Store()
        self.signs = Signs(self.store)

    def write(self):
        pick, agent = self.chance.choice, self.chance.choice(self.agents)
        other, run, before = pick(self.agents).session, pick(["r1", "r2"]), len(agent.events)
        agent.clock = self.now
        if not before:
            parent = pick([None, None, {"session": other, "run": run}])
            agent.emit("session.started", {"parent": parent, "cwd": pick(["/p1", "/p2"])})
        asked = [event for event in agent.events if event["type"] == "attention.requested"]
        spent = {"cost": {"amount": 1, "currency": "USD"}}
        pick(
            [
                lambda: agent.emit(pick(["run.started", "session.started"]), run=run),
                lambda: agent.emit(pick(["run.finished", "run.failed"]), spent, run=run),
                lambda: agent.emit("session.ended", {"reason": pick(["normal", "error"])}),
                lambda: agent.call(run=run),
                lambda: [(agent.call(run=run), agent.end("failed", run=run)) for _ in range(3)],
                lambda: agent.ask(expires_at=pick([None, format_time(self.now + 400)])),
                lambda: asked and agent.follow("resolved", asked[-1]),
                lambda: agent.emit(
                    f"delegation.subagent.{pick(['started', 'stopped'])}",
                    {"child": {"session": other}},
                    run=run,
                ),
            ]
        )()
        news, self.now = agent.events[before:], agent.clock
        if self.chance.random() < 0.1:
            news, self.late = self.late, news
        load(news, self.store)

    def wait(self):
        self.now += self.chance.choice([1, 200, 1000, 3000])

    def tell(self):
        agent, known = self.chance.choice(self.agents), Known(self.chance.choice(SIGNS), self.now)
        self.signs.tell({(agent.source, agent.session): known})

    def evict(self):
        finish(evict(self.store, Keep(events=30)))


def shown(viewer):
    viewer.catch_up()
    finish(viewer.filter_and_search())
    outline, captions = viewer.outline, viewer.captions
    lines = [
        (line.depth, line.row, line.is_open, line.repeats, captions.of(line.item))
        if line.depth
        else (line.row, line.is_open, captions.entry(line.row.session))
        for line in lines_of(viewer)
    ]
    headings = [h for h in map(outline.line, range(len(outline))) if isinstance(h, Heading)]
    for section, sessions in headings if not (viewer.filter or outline.only) else ():
        if section not in (None, Section.EARLIER):
            assert sessions == len(viewer.states.sections[section])
    return lines, headings, viewer.states.sections, viewer.states.live, outline.hidden


@pytest.mark.parametrize("seed", range(15))
def test_under_events_the_clock_signs_eviction_and_the_persons_choices(seed, monkeypatch):
    fleet = Fleet(seed)
    monkeypatch.setattr(time, "time", lambda: fleet.now)
    chance, store, viewer = fleet.chance, fleet.store, Viewer(fleet.store, fleet.signs)

    def fold():
        if lines := lines_of(viewer):
            viewer.outline.set_open(chance.choice(lines).row, chance.random() < 0.8)

    def seek():
        if viewer.is_present or chance.random() < 0.5:
            viewer.playhead.go(chance.randint(0, len(store.journal)))
        else:
            viewer.playhead.upto = NEVER

    def choose():
        viewer.set_filter(None if viewer.filter else Filter(chance.choice(FILTERS)))

    def narrow():
        viewer.narrow(None if viewer.outline.only else chance.choice([None, *store.sessions]))

    steps = [fleet.write, fleet.wait, fleet.tell, fleet.evict, fold, seek, choose, narrow]
    for step in chance.choices(steps, [20, 5, 3, 1, 4, 3, 1, 1], k=120):
        step()
        kept_up, fresh = shown(viewer), Viewer(store, fleet.signs)
        fresh.playhead, fresh.outline.only = viewer.playhead, viewer.outline.only
        fresh.outline.layout.chosen = dict(viewer.outline.layout.chosen)
        fresh.set_filter(viewer.filter)
        assert kept_up == shown(fresh), step.__name__
