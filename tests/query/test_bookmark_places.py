"""A bookmark finds its row wherever the events are read, and keeps no secret."""

import json
import shutil

from msgspec import structs
from support.events import Agent, load, view
from support.shared import ROOT

from aep_tui.model.eviction import Keep, evict
from aep_tui.pacing import finish
from aep_tui.query.bookmarks import Bookmarks, bookmark_of, describe

TOKEN = "ghp_" + "aB3d" * 9


def mark(viewer, event, note=""):
    row = viewer.moment.row_of(viewer.store.index_of(event["source"], event["id"]))
    bookmark = structs.replace(bookmark_of(viewer.captions, row), note=note)
    viewer.bookmarks.saved.replace(viewer.bookmarks.names(bookmark.target), bookmark)
    viewer.bookmarks.saved.write()


def placed(events):
    viewer = view(events)
    places = Bookmarks.load().at(viewer.moment).all
    return {p.note: p.row and describe(viewer.captions, p.row)[0] for p in places}


def calls(agent, number):
    for each in range(number):
        agent.call(call_id=f"c{each}", args={"command": f"echo {each}"})
        agent.end(call_id=f"c{each}")
    return agent.events


def test_version_1_opens_whole():
    shutil.copytree(ROOT / "tests/saved_v1/bookmarks", Bookmarks().saved.folder)
    assert placed((ROOT / "samples/incident.jsonl").read_bytes()) == {
        "the whole incident": "session",
        "why this?": "run 1 summarise yesterday's usage",
        "first failure: look at the retry": "Bash pytest tests/test_login.py",
        "": "upload https://reports.example/usage",
    }


def test_it_names_an_event_whatever_the_order_and_not_another_emitters_of_that_id():
    ours, namesake = calls(Agent(), 3), calls(Agent(host="host-b"), 3)
    mark(view(ours), ours[2], "here")
    assert placed([*namesake, *reversed(ours)]) == {"here": "Bash echo 1"}
    assert placed(namesake) == {"here": None}


def test_it_has_no_row_before_its_moment():
    viewer = view(events := calls(Agent(), 3))
    mark(viewer, events[2], "here")
    for position, notes in ((2, []), (3, ["here"])):
        viewer.playhead.go(position)
        viewer.catch_up()
        assert [place.note for place in viewer.places.within(viewer.store.sessions[0])] == notes
        assert viewer.places.all[0].is_later == (not notes)


def test_it_outlasts_its_evicted_event():
    viewer = view(store := load(events := calls(Agent(), 50)))
    mark(viewer, events[0], "early")
    mark(viewer, events[-2], "late")
    assert all(place.row for place in viewer.places.all)
    finish(evict(store, Keep(events=20)))
    viewer.catch_up()
    early, late = viewer.places.all
    assert (early.row, early.is_later, early.bookmark.what) == (None, False, "Bash echo 0")
    assert describe(viewer.captions, late.row)[0] == "Bash echo 49"
    assert placed(events) == {"early": "Bash echo 0", "late": "Bash echo 49"}


def test_two_viewers_notes_on_one_row_are_both_kept_until_one_is_edited():
    events = calls(Agent(), 1)
    first, second = view(events), view(events)
    mark(first, events[0], "mine")
    mark(second, events[0], "yours")
    assert list(placed(events)) == ["mine / yours"]
    first.bookmarks.saved.read()
    mark(first, events[0], "ours")
    assert list(placed(events)) == ["ours"]


def test_no_credential_and_no_answer_is_saved_with_it():
    agent = Agent()
    agent.emit("run.started", {"prompt": f"push with {TOKEN}"}, run="r1")
    agent.call(args={"command": f"TOKEN={'x' * 350} git push {TOKEN}"})  # cut within the token
    agent.follow("answered", agent.ask("Password?"), {"answer": {"text": "hunter2"}})
    agent.follow("answered", {"id": "missed"}, {"answer": {"text": "hunter2"}})
    viewer = view(agent.events)
    for event in agent.events:
        mark(viewer, event)
    saved = [json.loads(path.read_text()) for path in viewer.bookmarks.saved.folder.iterdir()]
    assert len(saved) == 4
    assert "git push" in str(saved)
    assert not [secret for secret in ("aB3d", "hunter2", "xxx") if secret in str(saved)]
