"""Whatever the keys, the events and the delays, nothing is sent but what was picked on a card that
had reached the terminal. The terminal here is a few lines that lag as they please."""

from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st
from support.events import Agent, load, view

from aep_tui.control.answering import Answering
from aep_tui.control.cards import Cards
from aep_tui.control.keystrokes import BURST_SECONDS, Keystrokes
from aep_tui.control.outbox import Outbox
from aep_tui.control.reply_file import ReplyFile
from aep_tui.control.sight import Sight
from aep_tui.control.states import TRANSITIONS, Input, Mode
from aep_tui.feeds.intake import Intake
from aep_tui.model.store import Store

ACTIONS = {"1": "pick", "2": "pick", "enter": "send", "escape": "leave", "x": "dismiss"}
ACTIONS |= {"down": "next_request", "up": "previous_request", "r": "words"}
OPTIONS = {"1": "allow", "2": "deny"}
KEYS = st.sampled_from(["a", "a", "1", "2", "enter", "enter", *ACTIONS, "z"])
GAPS = st.sampled_from([0.001, 0.05, 0.05, 0.3, 1.5])
NEWS = st.sampled_from(["ask", "close", "stall", "flow", "flow"])
ANSWERS = st.tuples(GAPS, GAPS, GAPS).map(lambda g: list(zip(("a", "1", "enter"), g, strict=True)))
STEPS = st.lists(ANSWERS | st.lists(st.tuples(KEYS | NEWS, GAPS), max_size=3), max_size=15)


class World:
    def __init__(self):
        self.now, self.agent, self.is_stalled = 100.0, Agent(), False
        self.open, self.in_transit, self.timers = [], [], []
        self.on_screen = None
        """The id of the request that the person can see."""
        self.picked, self.sent = {}, []
        self.store = Store()
        self.viewer, self.keys = view(self.store), Keystrokes({"a"})
        self.outbox = Outbox(Intake(self.store), ReplyFile(Path("replies")))
        self.cards = Cards(self.viewer, self.outbox, self.send)
        self.answering = Answering(self.cards, self.keys, Sight(self.receipt), self.later)
        self.happen("ask")

    def receipt(self):
        self.in_transit.append(query := {"shows": self.cards.shown and self.cards.shown.ask.id})
        return lambda: query.get("at")

    def later(self, seconds, callback):
        self.timers.append((self.now + seconds, callback))

    def send(self, delivery):
        delivery.close()
        (_, request), attempt = list(self.outbox.answers.items())[-1]
        assert request in [event["id"] for event in self.open]
        assert self.picked.get(request) == attempt.answer["option"]
        assert request not in self.sent
        self.sent.append(request)

    def wait(self, seconds):
        self.now += seconds
        while self.timers and self.timers[0][0] <= self.now:
            self.timers.pop(0)[1]()
            self.paint()

    def happen(self, what):
        if what == "ask":
            self.open.append(self.agent.ask())
            load(self.open[-1:], self.store)
        elif what == "close" and self.open:
            load([self.agent.follow("timeout", self.open.pop(0))], self.store)
        elif what in ("stall", "flow"):
            self.is_stalled = what == "stall"
        elif what != "close":
            self.press(what)
        self.paint()

    def press(self, key):
        is_alone = self.now - self.keys.time >= BURST_SECONDS
        self.keys.note(key, self.now, is_printable=len(key) == 1)
        if self.answering.takes(key if len(key) == 1 else None, is_own=key in ACTIONS):
            return
        if key in OPTIONS and is_alone:
            self.picked[self.on_screen] = OPTIONS[key]
        if key == "a":
            self.answering.open()
        elif key in ACTIONS and self.cards.selected:
            self.answering.do(ACTIONS[key])

    def paint(self):
        self.viewer.catch_up()
        self.answering.refresh(None, is_starting=False)
        self.answering.sight.paint(self.cards.shown and self.cards.shown.content)
        while self.in_transit and not self.is_stalled:
            query = self.in_transit.pop(0)
            self.on_screen, query["at"] = query["shows"], self.now


def play(steps):
    world = World()
    for what, gap in steps:
        world.wait(gap)
        world.happen(what)
    world.wait(1)
    return world


@settings(max_examples=600)
@given(STEPS)
def test_nothing_is_sent_but_what_was_picked_on_a_delivered_card(steps):
    play([step for group in steps for step in group])


def test_that_world_does_send_what_is_meant():
    steps = ["ask", "a", "1", "enter", "2", "enter"]
    assert play([(what, 0.3) for what in steps]).sent == ["main-0", "main-1"]


def test_only_an_enter_on_a_ready_card_leads_to_a_send():
    ways = [(m, i) for m in Mode for i, to in TRANSITIONS[m].items() if to is Mode.CONFIRMING]
    assert ways == [(Mode.READY, Input.ENTER)]
