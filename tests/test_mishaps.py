"""A fault of ours costs one record or one feed, and is listed without its message."""

import re

import pytest
from support.events import Agent, jsonl, totals
from support.running import Wire, holding, on_screen, until, watching

from aep_tui.cli import tail
from aep_tui.cli.inputs import Inputs
from aep_tui.feeds.intake import FeedState, Intake
from aep_tui.formats.translator import Translator
from aep_tui.model.storage.timeline import Timeline
from aep_tui.model.store import Store
from aep_tui.protocol.diagnosis import Reason
from aep_tui.protocol.reader import Reader

PAYLOAD = "a payload"


def fail(*_, **__):
    raise KeyError(PAYLOAD)


def assert_listed_once(intake):
    [(_, what)] = intake.store.skipped.mishaps
    assert re.fullmatch(r"[\w -]+: KeyError at [\w/]+\.py:\d+", what)


def test_a_translator_that_fails_costs_one_record(caplog, monkeypatch):
    monkeypatch.setattr(Translator, "__call__", fail)
    data = b'{"foreign": 1}\n' + jsonl([Agent().call()])
    batch, _ = Reader(Translator()).read_all(data)
    assert (len(batch.events), [skip.reason for skip in batch.skips]) == (1, [Reason.OUR_FAULT])
    assert re.fullmatch(rb"KeyError at protocol/reader\.py:\d+", batch.skips[0].excerpt)
    assert "Traceback" in caplog.text
    assert "a payload" not in caplog.text


@pytest.mark.parametrize("step", [1, -1], ids=["in order", "rebuilt"])
async def test_an_event_that_cannot_be_placed_costs_only_its_row(step, monkeypatch):
    take = Timeline.take
    monkeypatch.setattr(
        Timeline,
        "take",
        lambda timeline, e, index: (fail if e.type == "x.a.b.c" else take)(timeline, e, index),
    )
    agent = Agent()
    events = [agent.call(), agent.emit("x.a.b.c"), agent.emit("x.a.b.c"), agent.end()]
    async with watching(Wire(*events[::step])) as intake:
        await holding(intake, 4)
    assert not intake.store.stale
    assert totals(intake.store)["tools"] == {"open": 0, "completed": 1, "failed": 0, "denied": 0}
    assert_listed_once(intake)


async def test_a_listener_that_fails_keeps_nothing_from_the_others():
    agent, heard = Agent(), []
    async with watching(wire := Wire(agent.call())) as intake:
        intake.on_delivery += [fail, heard.append]
        await holding(intake, 1)
        await wire.emit(agent.end())
    assert len(heard) == 2
    assert_listed_once(intake)


async def test_a_feed_that_fails_leaves_the_others_running():
    broken, sound = Wire(name="broken"), Wire()
    broken.run = fail
    async with watching(broken, sound) as intake:
        await until(lambda: sound.state is FeedState.LIVE)
        await sound.emit(Agent().call())
    assert (broken.state, intake.store.journal.end) == (FeedState.FAILED, 1)
    assert "payload" not in repr([broken.detail, intake.notices])
    assert_listed_once(intake)


def test_tail_passes_over_an_event_that_it_cannot_print(monkeypatch, capfd):
    monkeypatch.setattr(tail, "_plain", lambda line, *_: fail() if b"requested" in line else b"ok")
    agent = Agent()
    tail.print_events(
        Intake(Store(), [Wire(agent.call(), agent.end())]), None, Inputs(), follow=False
    )
    out, err = capfd.readouterr()
    assert (out, "KeyError" in err, "payload" in err) == ("ok\n", True, False)


async def test_a_request_nested_950_deep_can_be_read_and_inspected():
    request = Agent().ask("DEEP", options=[{"id": "a", "label": "DEEP"}])
    line = jsonl([request]).replace(b'"DEEP"', b'{"a":' * 950 + b"1" + b"}" * 950)
    async with on_screen(wire := Wire()) as person:
        person.intake.open("deep", wire).push(line)
        await holding(person.intake, 1)
        await person.press("end", "enter", "a")
        await person.sees("{'a': {'a':")
        assert not person.intake.store.skipped.mishaps
