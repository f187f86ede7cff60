"""The agent's state, rebuilt from snapshots and patches."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.events import Agent, jsonl, load, view
from support.inspecting import counting_agent, inspected, rewind
from support.running import cli

from aep_tui.model.eviction import Keep, evict
from aep_tui.model.reading.agent_state import AgentState
from aep_tui.pacing import finish
from aep_tui.query.problems import Problems

WRONG = {"op": "remove", "path": "/missing"}


def put(path, value):
    return {"op": "add", "path": path, "value": value}


def patched(state, *patches, **envelope):
    (agent := Agent()).emit("state.snapshot", {"state": state}, **envelope)
    for patch in patches:
        agent.emit("state.delta", {"delta": patch}, **envelope)
    return agent


def channel(viewer, key=""):
    return AgentState.of(viewer.moment, viewer.store.sessions[0]).channels[key]


def misfits(viewer):
    finish((problems := Problems(viewer.moment)).compute())
    return [(p.what, p.is_fault) for p in problems.found if "patch" in p.what]


def test_it_shows_what_the_last_patch_changed():
    patch = [
        {"op": "test", "path": "/n", "value": 1.0},
        {"op": "replace", "path": "/n", "value": 2},
        put("/none", "x"),
        put("/list/0", "first"),
        {"op": "remove", "path": "/list/1"},
        {"op": "move", "from": "/n", "path": "/m"},
    ]
    viewer = view(patched({"n": 1, "none": None, "list": ["a"]}, patch).events)
    assert channel(viewer).state == {"m": 2, "none": "x", "list": ["first"]}
    changes = (
        '~ /n: 1 → 2\n~ /none: null → "x"\n+ /list/0: "first"\n- /list/1: "a"\n+ /m: moved from /n'
    )
    assert changes in inspected(viewer)


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_a_row_shows_the_state_just_after_it_in_the_order_of_positions(is_shuffled):
    events = counting_agent(30).events
    random.Random(1).shuffle(events) if is_shuffled else None
    viewer = view(events)
    for index, event in enumerate(events):
        shown = inspected(viewer, viewer.moment.row_of(index))
        assert f'"count": {event["seq"]},' in shown
        assert "missing" not in shown


def test_a_replay_goes_back_and_forth():
    viewer = view(counting_agent(900).events)
    for upto in [901, 900, 899, 1, 700, 450, 449, 2, *random.Random(1).sample(range(1, 902), 40)]:
        assert channel(rewind(viewer, upto)).state == {"count": upto - 1, "seen": [*range(1, upto)]}


def test_work_that_is_dropped_is_not_begun_again():
    viewer = view(counting_agent(1600).events[::-1])
    state = AgentState.of(viewer.moment, viewer.store.sessions[0])
    assert any(next(state.catch_up(), None) is None for _ in range(40))
    assert channel(viewer).state["seen"] == [*range(1, 1601)]


def test_a_late_patch_takes_its_place():
    events = counting_agent(3).events
    viewer = view(store := load(events[:2] + events[3:]))
    assert "Some events are missing" in inspected(viewer)
    load(events[2:3], store)
    viewer.catch_up()
    assert channel(viewer).state["seen"] == [1, 2, 3]
    assert "missing" not in inspected(viewer)


@pytest.mark.parametrize(
    "patch",
    [
        [put("/b", 1), WRONG],
        [{"op": "test", "path": "/a", "value": True}],
        [{"op": "replace", "path": "/list/-", "value": 1}],
        [{"op": "remove", "path": "/list/00"}],
        [{"op": "remove", "path": ""}],
        [{"op": "move", "from": "/list", "path": "/list/0"}],
        [{"op": "copy", "from": "/list/-", "path": "/b"}],
        [{"op": "shuffle", "path": "/a"}],
    ],
)
def test_a_patch_that_does_not_apply_is_one_fault_and_the_next_snapshot_mends_it(patch):
    agent = patched({"a": 1, "list": [[]]}, patch, [put("/c", 1)])
    agent.emit("state.snapshot", {"state": {"fresh": 1}})
    viewer = view(agent.events)
    assert [is_fault for _, is_fault in misfits(viewer)] == [True]
    assert channel(viewer).state == {"fresh": 1}
    assert channel(rewind(viewer, 3)).state is None
    assert "the patch does not apply: operation" in inspected(viewer, width=200)
    assert misfits(rewind(viewer, 1)) == []


def test_strict_counts_it(tmp_path):
    (path := tmp_path / "a.jsonl").write_bytes(jsonl(patched({}, [WRONG]).events))
    done = cli("summary", "--strict", path)
    assert done.returncode
    assert "operation 1 (remove /missing)" in done.out


def test_what_we_did_not_see_is_not_the_emitters_fault():
    events = patched({}, [put("/missing", 1)], [WRONG]).events
    redacted = patched(
        {"a": "***"}, [{"op": "test", "path": "/a", "value": "k"}], capture="redacted"
    )
    for seen, why in [
        (events[1:], "no snapshot"),
        (events[::2], "events are missing"),
        (redacted.events, "redacted"),
    ]:
        [(what, is_fault)] = misfits(viewer := view(seen))
        assert why in what
        assert not is_fault
        assert channel(viewer).state is None


def test_revisions_tell_whether_a_gap_held_a_patch():
    (agent := Agent()).emit("state.snapshot", {"state": {}, "rev": 1})
    agent.emit("state.delta", {"delta": [put("/a", 1)], "rev": 2}, seq=5)
    agent.emit("state.delta", {"delta": [put("/b", 1)], "rev": 4}, seq=9)
    viewer = view(agent.events)
    assert "missed between rev 2 and 4" in inspected(viewer)
    assert channel(viewer).state is None
    assert not channel(rewind(viewer, 2)).has_gaps


def test_keys_are_apart_but_an_event_with_no_payload_may_be_of_any():
    agent = Agent()
    for key in "ab":
        agent.emit("state.snapshot", {"key": key, "state": {"is": key}})
    agent.emit("state.delta", {"key": "a"}, capture="metadata")
    agent.emit("state.delta", capture="none")
    viewer = view(agent.events)
    assert channel(viewer, "b").state is None
    assert misfits(viewer) == []
    assert channel(rewind(viewer, 3), "b").state == {"is": "b"}
    assert "the patch was withheld (capture: metadata)" in inspected(viewer)


def test_an_evicted_snapshot_leaves_it_unknown():
    viewer = view(store := load(counting_agent(50).events))
    assert channel(viewer).state["count"] == 50
    finish(evict(store, Keep(events=20)))
    viewer.catch_up()
    assert "no snapshot" in inspected(viewer)
    assert not any(fault for _, fault in misfits(viewer))


@pytest.mark.parametrize(
    "patches",
    [
        [[{"op": "copy", "from": "", "path": f"/{n}"} for n in range(60)]],
        [[{"op": "copy", "from": "/a", "path": f"/{n}"}] for n in range(400)],
        [
            [
                put("/b", {}),
                {"op": "move", "from": "/a", "path": "/b/a"},
                {"op": "move", "from": "/b", "path": "/a"},
            ]
        ]
        * 300,
    ],
)
def test_a_state_cannot_grow_without_end(patches):
    viewer = view(patched({"a": "x" * 100_000}, *patches).events)
    assert [("too large" in what, is_fault) for what, is_fault in misfits(viewer)] == [
        (True, False)
    ]


PATHS = st.sampled_from(
    ["", "/", "/a", "/a/0", "/a/-", "/a/9", "/s/0", "/o/x", "a", "/~", 1, None, []]
)
OPS = st.sampled_from(["add", "remove", "replace", "move", "copy", "test", "\x1b", 1, []])
OPERATION = st.fixed_dictionaries(
    {}, optional={"op": OPS, "path": PATHS, "from": PATHS, "value": PATHS}
)
WHOLE = st.fixed_dictionaries({"op": OPS, "path": PATHS, "from": PATHS, "value": PATHS})


@settings(max_examples=100)
@given(st.lists(WHOLE | OPERATION | PATHS, max_size=3))
def test_any_patch_gives_a_state_or_a_reason(patch):
    viewer = view(patched({"a": [1], "s": "text", "o": {}}, patch).events)
    assert "\x1b" not in (shown := inspected(viewer))
    assert ("Unknown since" in shown) == bool(misfits(viewer))
