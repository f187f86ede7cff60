"""Events for tests: written one at a time, or at random."""

import json
import random
import time

from aep_tui.formats.translator import Translator
from aep_tui.model.reading.rows import Row
from aep_tui.model.store import Store
from aep_tui.pacing import finish
from aep_tui.protocol.event import format_time
from aep_tui.protocol.reader import Reader
from aep_tui.query.totals import Totals, report_of
from aep_tui.query.viewer import Viewer

OPTIONS = [{"id": "allow", "label": "Allow"}, {"id": "deny", "label": "Deny"}]
EVERY_FIELD = [
    {"id": "name", "type": "string", "label": "Name", "required": True},
    {"id": "size", "type": "number", "label": "Size", "min": 1, "max": 9},
    {"id": "fast", "type": "boolean", "label": "Fast"},
    {
        "id": "db",
        "type": "select",
        "label": "Database",
        "other": True,
        "choices": [{"id": "pg", "label": "Postgres"}],
    },
    {
        "id": "zones",
        "type": "select",
        "label": "Zones",
        "multi": True,
        "choices": [{"id": z, "label": z} for z in "abc"],
    },
]


class Agent:
    """Writes one session. Each method returns its event, and `events` has them all."""

    def __init__(self, session="main", host="host-a", agent="bot", clock=None):
        self.session, self.agent = session, agent
        self.source = f"aep://{host}/agent/{agent}/session/{session}"
        self.clock = clock or time.time() - 60
        self.events = []

    def emit(self, type, data=None, **envelope):
        self.clock += 0.01
        event = {
            "aep": "0.1",
            "id": f"{self.session}-{len(self.events)}",
            "type": type,
            "time": format_time(self.clock),
            "source": self.source,
            "agent": self.agent,
            "session": self.session,
            "seq": len(self.events),
            "capture": "full",
            "data": data or {},
        }
        self.events.append({k: v for k, v in (event | envelope).items() if v is not None})
        return self.events[-1]

    def call(self, name="Bash", call_id=None, run="r1", args=None, **envelope):
        data = {"tool": tool(name, call_id), "args": args or {"command": "ls"}}
        return self.emit("tool.requested", data, run=run, **envelope)

    def end(self, how="completed", name="Bash", call_id=None, run="r1", data=None, **envelope):
        return self.emit(
            f"tool.{how}", {"tool": tool(name, call_id), **(data or {})}, run=run, **envelope
        )

    def ask(self, prompt="May I?", cause=None, **data):
        question = {"kind": "permission", "prompt": prompt, "options": OPTIONS} | data
        question = {key: value for key, value in question.items() if value is not None}
        return self.emit("attention.requested", question, run="r1", cause=cause, severity="notice")

    def follow(self, what, request, data=None, **envelope):
        return self.emit(f"attention.{what}", data, subject=request["id"], **envelope)

    def accept(self, command):
        return self.emit("control.accepted", cause=command["id"])


def tool(name, call_id):
    return {"name": name} | ({"call_id": call_id} if call_id else {})


def jsonl(events):
    return b"".join(json.dumps(event).encode() + b"\n" for event in events)


def load(data, store=None):
    """A store of these events, or of these bytes."""
    store = store or Store()
    for batch in Reader(Translator()).read_all(data if isinstance(data, bytes) else jsonl(data)):
        store.take(batch, "input")
    finish(store.settle())
    return store


def view(data):
    viewer = Viewer(data if isinstance(data, Store) else load(data))
    viewer.catch_up()
    return viewer


def totals(data):
    return report_of([Totals.of(view(data).moment)])


def lines_of(viewer):
    """Those of the tree, without the headings."""
    return [viewer.outline.line(n) for n in range(len(viewer.outline)) if viewer.outline.row(n)]


def rows(viewer):
    """The tree as (depth, label, state), folded as it is."""
    viewer.catch_up()
    finish(viewer.filter_and_search())
    captions = ((line, viewer.captions.of(line.item)) for line in lines_of(viewer))
    return [(line.depth, caption.label, caption.state.value) for line, caption in captions]


def unfold(viewer):
    for session in viewer.store.sessions:
        viewer.outline.layout.chosen |= {
            Row(session, run): True for run in (None, *session.timeline.runs)
        }
    viewer.catch_up()
    viewer.outline.update(viewer.store.sessions)
    return viewer


def messy_fleet(seed, sessions=4, steps=40):
    """Interleaved sessions with everything that is legal, and some things that are not."""
    chance, agents = random.Random(seed), []
    for number in range(sessions):
        agent = Agent(f"s{number % 3}", f"host-{number}", clock=1_700_000_000 + number)
        parent = {"parent": {"session": "s2", "run": "r1"}} if chance.random() < 0.3 else {}
        agent.emit("session.started", parent)
        epoch, calls, requests = 0, [], []
        for _ in range(steps):
            epoch += chance.random() < 0.03
            run, name = chance.choice(["r1", "r2", "r3", None]), chance.choice(["Bash", "Read"])
            call_id, luck = chance.choice([None, f"c{chance.randrange(8)}"]), chance.random()
            spent = {
                "gen_ai.usage.input_tokens": chance.randrange(99),
                "duration_ms": chance.randrange(999),
            }
            if luck < 0.3:
                calls.append(agent.call(name, call_id, run))
            elif luck < 0.6:
                how = chance.choice(["completed", "completed", "failed", "denied"])
                cause = chance.choice([None, *calls[-3:]])
                agent.end(how, name, call_id, run, spent, cause=cause and cause["id"])
            elif luck < 0.68:
                requests.append(agent.ask(cause=calls[-1]["id"] if calls else None))
            elif luck < 0.8 and requests:
                agent.follow(
                    chance.choice(["answered", "resolved", "timeout"]), chance.choice(requests)
                )
            elif luck < 0.92:
                how = chance.choice(["started", "started", "finished", "failed", "cancelled"])
                agent.emit(f"run.{how}", spent, run=run)
            elif luck < 0.99:
                other = ["error.raised", "x.acme.a.b", "run.step.started", "run.step.finished"]
                agent.emit(chance.choice(other), run=run)
            else:
                agent.emit("session.ended")
            agent.events[-1]["epoch"] = epoch
            agent.events[-1]["seq"] -= chance.random() < 0.02
        agents.append(iter(agent.events))
    turns = [agent for agent in agents for _ in range(steps + 1)]
    chance.shuffle(turns)
    return [next(agent) for agent in turns]


def tidy_fleet(sessions, calls, first=0, words=""):
    """Sessions that each make some calls, get one request resolved, and end."""
    events = []
    for number in range(first, first + sessions):
        agent = Agent(f"s{number}", clock=1_700_000_000 + number * calls)
        agent.emit("session.started")
        agent.emit("run.started", run="r1")
        request = agent.ask()
        for call in range(calls):
            agent.call(call_id=f"c{call}")
            agent.end(call_id=f"c{call}", data={"result": words})
        agent.follow("resolved", request, {"resolution": "auto"})
        agent.emit("run.finished", run="r1")
        agent.emit("session.ended")
        events += agent.events
    return events
