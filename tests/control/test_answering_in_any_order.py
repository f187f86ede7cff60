"""Whatever the keys, the events and the delays, nothing is sent but what was picked on a card, or
a whole list, that had reached the terminal. The terminal here lags as it pleases."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from hypothesis import example, given, settings
from hypothesis import strategies as st
from support.events import Agent, load, view

from aep_tui.control.answering import Answering
from aep_tui.control.cards import Cards
from aep_tui.control.keystrokes import BURST_SECONDS, Keystrokes
from aep_tui.control.outbox import Outbox
from aep_tui.control.reply_file import ReplyFile
from aep_tui.control.sight import Sight
from aep_tui.control.states import AIMS, TRANSITIONS, Aim, Input, Mode, Turn
from aep_tui.feeds.intake import Intake
from aep_tui.model.store import Store

ACTIONS = {"1": "pick", "2": "pick", "enter": "send", "escape": "leave", "x": "dismiss"}
ACTIONS |= {"down": "next_request", "up": "previous_request", "r": "words"}
ACTIONS |= {"m": "mark", "M": "mark_all"}
OPTIONS = {"1": "allow", "2": "deny"}
KEYS = st.sampled_from(["a", "a", "1", "2", "enter", "enter", *ACTIONS, "z", "pagedown", "wheel"])
GAPS = st.sampled_from([0.001, 0.05, 0.05, 0.3, 1.5])
NEWS = st.sampled_from(["ask", "ask", "secret", "close", "change", "stall", "flow", "flow"])
NOISE = st.lists(st.tuples(KEYS | NEWS, GAPS), max_size=3)
PAGE = 2


def typed(*keys, gaps=GAPS):
    return st.tuples(*(st.tuples(st.just(key), gaps) for key in keys)).map(list)


def one_after_another(*parts):
    return st.tuples(*parts).map(lambda groups: [step for group in groups for step in group])


CALM = st.sampled_from([0.3, 1.5])
UPSETS = st.lists(st.tuples(NEWS | st.sampled_from(["pagedown", "wheel"]), CALM), max_size=2)
FOR_MANY = one_after_another(
    *(UPSETS, typed("a", "m", gaps=CALM) | typed("ask", "ask", "a", "M", gaps=CALM)),
    *(UPSETS, typed("enter", gaps=CALM), UPSETS),
    *(typed("1", gaps=CALM) | typed("2"), UPSETS, typed("enter")),
)
STEPS = st.lists(typed("a", "1", "enter") | FOR_MANY | NOISE, max_size=10)


class Frame(NamedTuple):
    card: str | None = None
    has_marks: bool = False
    listing: object = None
    lines: tuple = ()


class World:
    def __init__(self):
        self.now, self.agent, self.is_stalled = 100.0, Agent(), False
        self.open, self.in_transit, self.timers = [], [], []
        self.on_screen = Frame()
        """What the person can see."""
        self.versions, self.calls, self.secrets = {}, {}, set()
        self.listed, self.read, self.top = {}, defaultdict(set), 0
        """By list: a line for each request as it then was, and those that have been seen."""
        self.picked, self.sent = {}, []
        self.store = Store()
        self.viewer, self.keys = view(self.store), Keystrokes({"a"})
        self.outbox = Outbox(Intake(self.store), ReplyFile(Path("replies")))
        self.cards = Cards(self.viewer, self.outbox, self.send)
        self.answering = Answering(self.cards, self.keys, Sight(self.receipt), self.later)
        self.happen("ask")

    def receipt(self):
        self.in_transit.append(query := {})
        return lambda: query.get("at")

    def later(self, seconds, callback):
        self.timers.append((self.now + seconds, callback))

    def send(self, delivery):
        delivery.close()
        (_, request), attempt = list(self.outbox.answers.items())[-1]
        assert request in [event["id"] for event in self.open]
        listing = self.cards.marks.listing
        assert self.picked.get(listing or request) == attempt.answer["option"]
        if listing:
            assert (request, self.versions[request]) in self.listed[listing]
            assert request not in self.secrets
        assert request not in self.sent
        self.sent.append(request)

    def wait(self, seconds):
        self.now += seconds
        while self.timers and self.timers[0][0] <= self.now:
            self.timers.pop(0)[1]()
            self.paint()

    def happen(self, what):
        if what in ("ask", "secret"):
            call = self.agent.call()  # which has yet to arrive
            request = self.agent.ask(
                cause=call["id"], kind="permission" if what == "ask" else "auth"
            )
            self.open.append(request)
            self.versions[request["id"]], self.calls[request["id"]] = 0, call
            self.secrets |= {request["id"]} if what == "secret" else set()
            load([request], self.store)
        elif what == "change" and self.open and not self.versions[self.open[0]["id"]]:
            self.versions[self.open[0]["id"]] = 1
            load([self.calls[self.open[0]["id"]]], self.store)
        elif what in ("pagedown", "wheel"):
            self.top += PAGE if what == "pagedown" else PAGE + 1
        elif what == "close" and self.open:
            load([self.agent.follow("timeout", self.open.pop(0))], self.store)
        elif what in ("stall", "flow"):
            self.is_stalled = what == "stall"
        elif what not in ("close", "change"):
            self.press(what)
        self.paint()

    def press(self, key):
        is_alone = self.now - self.keys.time >= BURST_SECONDS
        self.keys.note(key, self.now, is_printable=len(key) == 1)
        if self.answering.takes(key if len(key) == 1 else None, is_own=key in ACTIONS):
            return
        card, has_marks, listing, _ = self.on_screen
        if key in ("m", "M", "escape", "x"):  # they know that this may take the last mark off
            self.on_screen = self.on_screen._replace(has_marks=False)
        if key in OPTIONS and is_alone:
            if listing and self.read[listing] == set(self.listed[listing]):
                self.picked[listing] = OPTIONS[key]
            elif not (listing or has_marks):
                self.picked[card] = OPTIONS[key]
        if key == "a":
            self.answering.open()
        elif key in ACTIONS and self.cards.selected:
            self.answering.do(ACTIONS[key])

    def paint(self):
        self.viewer.catch_up()
        self.answering.refresh(None, is_starting=False)
        cards, listing = self.cards, self.cards.marks.listing
        if listing:
            if listing not in self.listed:
                self.listed[listing] = [(c.ask.id, self.versions[c.ask.id]) for c in listing.cards]
                self.top = 0
            size = len(self.listed[listing])
            lines = range(size)[min(self.top, max(size - PAGE, 0)) :][:PAGE]
            listing.painted(None, lines, is_last=lines.stop == size)
            frame = Frame(None, True, listing, tuple(self.listed[listing][n] for n in lines))
        else:
            frame = Frame(cards.shown and cards.shown.ask.id, bool(cards.marks.asks))
        self.in_transit.append(frame)
        self.answering.sight.paint(cards.content)
        while self.in_transit and not self.is_stalled:
            if isinstance(arrived := self.in_transit.pop(0), Frame):
                self.on_screen = arrived
                self.read[arrived.listing].update(arrived.lines)
            else:
                arrived["at"] = self.now


def play(steps):
    world = World()
    for what, gap in steps:
        world.wait(gap)
        world.happen(what)
    world.wait(1)
    return world


def calmly(steps):
    return [(what, 0.3) for what in steps.split()]


@settings(max_examples=600)
@example([[*calmly("ask ask a"), ("M", 1.5)], calmly("enter stall pagedown 1 enter")])  # last page
@example([calmly("ask a m stall close enter 1 enter")])  # the news that the mark has gone
@given(STEPS)
def test_nothing_is_sent_but_what_was_picked_on_a_delivered_card(steps):
    play([step for group in steps for step in group])


def test_that_world_does_send_what_is_meant():
    steps = ["ask", "a", "1", "enter", "2", "enter"]
    assert play([(what, 0.3) for what in steps]).sent == ["main-1", "main-3"]


def test_and_what_is_meant_for_many():
    marking = [*calmly("ask secret ask ask a"), ("M", 1.5)]
    world = play(marking + calmly("enter ask change pagedown 1 enter"))
    assert world.sent == ["main-3", "main-7", "main-9"]


def test_a_list_is_reached_only_from_marks():
    ways = [(aim, turn) for aim in Aim for turn, to in AIMS[aim].items() if to is Aim.LIST]
    assert ways == [(Aim.MARKS, Turn.LIST)]


def test_only_an_enter_on_a_ready_card_leads_to_a_send():
    ways = [(m, i) for m in Mode for i, to in TRANSITIONS[m].items() if to is Mode.CONFIRMING]
    assert ways == [(Mode.READY, Input.ENTER)]
