"""What a session holds on to, and what it lets go of."""

from support.events import Agent, load, tidy_fleet, totals

from aep_tui.model.eviction import Keep, evict
from aep_tui.model.store import Store
from aep_tui.pacing import finish
from aep_tui.protocol.event import parse_time


def test_the_last_time_is_the_latest_by_position_and_outlasts_the_end():
    agent = Agent()
    start, call = agent.emit("session.started"), agent.call()
    (session,) = (store := load([call, start])).sessions
    assert session.last_time == parse_time(call["time"])
    load([end := agent.emit("session.ended")], store)
    assert (session.last, session.last_time) == (None, parse_time(end["time"]))


def test_a_session_that_came_out_of_order_rests_too_and_still_knows_its_events():
    events = tidy_fleet(1, 60)
    (session,) = (store := load(events[::-1])).sessions
    assert session.last is None
    assert totals(load(events, store)) == totals(events + events)


def test_a_store_that_pairs_no_calls_still_drops_duplicates_and_old_events():
    store = load(events := tidy_fleet(1, 500)[:-2], Store(pairs_calls=False))
    finish(evict(store, Keep(events=100)))
    assert len(store.journal) <= 100
    assert (load(events, store).journal.end, store.duplicates) == (len(events), len(events))
