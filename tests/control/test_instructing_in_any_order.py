"""Whatever the keys, the events and the delays, no instruction is sent but one that had reached the
terminal whole, with its session's name, before a lone key that no text holds."""

from hypothesis import given, settings
from hypothesis import strategies as st
from support.events import Agent, load, view

from aep_tui.control.instructing import Instructing
from aep_tui.control.keystrokes import BURST_SECONDS, Keystrokes
from aep_tui.control.outbox import Outbox
from aep_tui.control.rules import Blocked
from aep_tui.control.sight import Sight
from aep_tui.feeds.channel import Channel
from aep_tui.feeds.intake import Intake
from aep_tui.model.store import Store
from aep_tui.protocol import codec
from aep_tui.protocol.frames import Claim

KEYS = ["I", " ", "y", "enter", "tab", "backspace", "escape", "ctrl+s", "ctrl+s"]
NEWS = ["move", "end", "paste", "stall", "flow", "flow"]
GAPS = st.sampled_from([0.001, 0.05, 0.3, 1.5])
NOISE = st.lists(st.tuples(st.sampled_from(KEYS + NEWS), GAPS), max_size=3)
MEANT = st.tuples(*(st.tuples(st.just(key), GAPS) for key in ("I", "y", "ctrl+s")))


class Roster(Channel):
    def claims(self, session):
        return [Claim("bot", frozenset({"x.bot.control.instruct"}))]

    async def send(self, command, refused):
        raise AssertionError


class World:
    def __init__(self):
        self.now, self.is_stalled, self.on_screen = 100.0, False, None
        self.in_transit, self.timers, self.sent, self.pressed = [], [], [], []
        self.agents, self.store = [Agent("one"), Agent("two")], Store()
        load([agent.emit("session.started") for agent in self.agents], self.store)
        outbox, roster = Outbox(Intake(self.store)), Roster("roster")
        outbox.rules.carriers = lambda _: [roster]
        self.keys, self.cursor = Keystrokes(), 0
        self.instructing = Instructing(
            view(self.store), outbox, self.keys, Sight(self.receipt), self.later, self.send
        )

    def receipt(self):
        self.in_transit.append(query := {})
        return lambda: query.get("at")

    def later(self, seconds, callback):
        self.timers.append((self.now + seconds, callback))

    def send(self, attempt):
        said = attempt.command.session, codec.parse(attempt.command.line)["data"]["text"]
        (_, before, _), (key, time, seen) = self.pressed[-2:]
        assert (key, seen) == ("ctrl+s", said)
        assert min(time - before, self.now - time) >= BURST_SECONDS
        assert attempt.session is self.chosen
        assert not attempt.session.has_ended
        self.sent.append(said)

    def play(self, steps):
        for what, gap in [*steps, ("flow", 2)]:
            self.now += gap
            while self.timers and self.timers[0][0] <= self.now:
                self.timers.pop(0)[1]()
            self.happen(what)
            letter = self.instructing.letter
            self.instructing.sight.paint(self.instructing.content)
            if not self.is_stalled:
                self.on_screen = letter and (letter.session.name, letter.text)
                while self.in_transit:
                    self.in_transit.pop()["at"] = self.now
        return self.sent

    def happen(self, what):
        if what == "move":
            self.cursor = 1 - self.cursor
        elif what == "end":
            load([self.agents[self.cursor].emit("session.ended")], self.store)
        elif what == "paste":
            self.instructing.paste("pasted\n")
        elif what in ("stall", "flow"):
            self.is_stalled = what == "stall"
        else:
            self.pressed.append((what, self.now, self.on_screen))
            self.keys.note(what, self.now, is_printable=len(what) == 1)
            if not self.instructing.takes(what if len(what) == 1 else None) and what == "I":
                try:
                    self.instructing.open(session := self.store.sessions[self.cursor])
                except Blocked:
                    return
                self.chosen = session


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(MEANT | NOISE, max_size=10))
def test_nothing_is_sent_but_what_was_seen_and_meant(groups):
    World().play([step for group in groups for step in group])


def test_a_sentence_at_any_speed_sends_nothing_and_is_kept_whole():
    for gap in (0.001, 0.05, 0.3, 1.5):
        world = World()
        keys = [*"I think we should stop", "enter", "enter", "y", "enter"]
        assert world.play([(key, gap) for key in keys]) == []
        assert world.play([("move", 1), ("ctrl+s", 1)]) == [("one", "I think we should stop\n\ny")]


def test_words_that_may_have_lost_their_start_are_checked_first_and_a_held_key_does_not_do_that():
    world = World()
    assert world.play([*((key, 0.1) for key in "so I do"), ("ctrl+s", 1)]) == []
    assert world.play([("ctrl+s", 1)]) == [("one", "I do")]
    held = [("ctrl+s", 1), ("ctrl+s", 0.5), *[("ctrl+s", 0.03)] * 20]
    assert World().play([*((key, 0.1) for key in "It is"), *held]) == []
