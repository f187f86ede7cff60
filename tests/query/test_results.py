"""The list of a search's matches, and the words around each."""

import pytest
from support.events import Agent, jsonl, load, messy_fleet, view

from aep_tui.model.eviction import Keep, evict
from aep_tui.pacing import finish
from aep_tui.query.finding.excerpt import Excerpt
from aep_tui.query.finding.filter import Filter
from aep_tui.query.results import Results
from aep_tui.query.tree.visibility import is_shown


def listed(viewer, results):
    viewer.catch_up()
    finish(viewer.filter_and_search())
    finish(results.update())
    return [(group.session.name, list(group.indices)) for group in results.groups]


def searching(events, text):
    (viewer := view(events)).set_search(text)
    return viewer, Results(viewer)


def test_matches_are_under_their_top_sessions_and_the_latest_is_first():
    old, new, child = Agent("old", clock=100), Agent("new", clock=200), Agent("child", clock=300)
    events = [old.call(args={"q": "mug"}), new.call(args={"q": "mug"}), new.call()]
    viewer, results = searching(events, "mug")
    assert listed(viewer, results) == [("new", [1]), ("old", [0])]
    child.emit("session.started", {"parent": {"session": "old"}})
    child.call(args={"q": "Mug"})
    load(child.events, viewer.store)
    assert listed(viewer, results) == [("old", [0, 4]), ("new", [1])]
    assert [results.at(n)[1] for n in range(len(results))] == [None, 0, 4, None, 1]
    assert list(results.stops()) == [1, 2, 4]
    results.fold({results.groups[0].session})
    assert list(results.stops()) == [0, 2]
    viewer.narrow(viewer.store.named("child")[0])
    assert listed(viewer, results) == [("child", [4])]


@pytest.mark.parametrize("text", ["", "session:s1", "tool:Bash", "state:failed", "host:host-2"])
def test_the_list_keeps_to_the_filter_and_the_moment_as_events_come(text):
    events = messy_fleet(3)
    viewer, results = searching(events[:60], "tool.")
    viewer.set_filter(Filter(text) if text else None)
    for more, position in ((events[60:110], None), (events[110:], None), ([], 90), ([], 40)):
        load(more, viewer.store)
        if position:
            viewer.playhead.go(position)
        found = sorted(index for _, indices in listed(viewer, results) for index in indices)
        moment, row_filter = viewer.moment, viewer.outline.layout.row_filter
        happened = [index for index in viewer.search.indices if index < moment.upto]
        assert found == [i for i in happened if is_shown(moment, row_filter, None, i)]
        assert found or position


def test_evicted_matches_leave_the_list():
    agent = Agent()
    for number in range(50):
        agent.call(call_id=str(number))
        agent.end(call_id=str(number), data={"result": "mug"})
    viewer, results = searching(agent.events, "mug")
    assert len(listed(viewer, results)[0][1]) == 50
    finish(evict(viewer.store, Keep(events=25)))
    assert listed(viewer, results) == [("main", list(range(81, 100, 2)))]


@pytest.mark.parametrize(
    ("result", "sought", "expected"),
    [
        ("a\n\t caf\u00e9\x1b[2J", "café", ("a ", "café", "\\x1b[2J")),
        ("İİİ MUG b", "mug", ("İİİ ", "MUG", " b")),
        ("x" * 10**6 + "mug" + "y" * 10**6, "mug", ("…" + "x" * 300, "mug", "y" * 300 + "…")),
        ({"lines": [{"count": 4711}]}, "4711", ("count: ", "4711", "")),
        ("the main thing", "main", ("the ", "main", " thing")),
        ("nothing", "r1", ("run: ", "r1", "")),
    ],
    ids=["escapes", "case", "long", "number", "payload first", "envelope"],
)
def test_an_excerpt_is_the_decoded_text_around_the_match(result, sought, expected):
    line = jsonl([Agent().end(data={"result": result})]).strip()
    assert Excerpt.of(line, sought) == ("Bash result", *expected)
