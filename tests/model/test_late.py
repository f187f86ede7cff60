"""A long session that keeps getting late events, in the real program."""

import json
import threading

from support.events import Agent, jsonl
from support.running import wait_until
from support.shared import AEP_TUI
from support.terminal import Terminal


def test_a_request_is_answered_amid_late_events_in_a_long_session(tmp_path):
    agent, log, replies = Agent(), tmp_path / "log.jsonl", tmp_path / "replies"
    for number in range(30_000):
        agent.call(call_id=f"c{number}")
        agent.end(call_id=f"c{number}")
    late, done = agent.events[::101], threading.Event()
    del agent.events[::101]
    log.write_bytes(jsonl(agent.events))
    agent.events += late

    def append(event):
        with log.open("ab") as file:
            file.write(jsonl([event]))

    def trickle():
        while late and not done.wait(0.1):
            append(late.pop())

    with Terminal(AEP_TUI, log, "--reply-to", replies) as terminal:
        terminal.wait_for("LIVE")
        threading.Thread(target=trickle).start()
        try:
            wait_until(lambda: len(late) < 585)
            append(agent.ask())
            terminal.wait_for("2 Deny")
            terminal.type("a", "1", "\r")
            (line,) = wait_until(lambda: replies.exists() and replies.read_bytes().splitlines())
        finally:
            done.set()
    assert late
    assert json.loads(line)["data"] == {"answer": {"option": "allow"}}
