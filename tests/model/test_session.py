"""What a session holds on to, and what it lets go of."""

from support.events import Agent, load

from aep_tui.protocol.event import parse_time


def test_the_last_time_is_the_latest_by_position_and_outlasts_the_end():
    agent = Agent()
    start, call = agent.emit("session.started"), agent.call()
    (session,) = (store := load([call, start])).sessions
    assert session.last_time == parse_time(call["time"])
    load([end := agent.emit("session.ended")], store)
    assert (session.last, session.last_time) == (None, parse_time(end["time"]))
