"""An answer's words count as secret until its request shows that they are not."""

import json
from itertools import permutations

import pytest
from support.events import Agent, jsonl, load
from support.running import Wire, cli, on_screen, summary, until, watching

from aep_tui.feeds import secrecy
from aep_tui.feeds.files.feed import Files
from aep_tui.feeds.intake import FeedState, Intake
from aep_tui.model.store import Store
from aep_tui.protocol import commands
from aep_tui.protocol.commands import MASK

WORDS = "hunter2"


def respond(request, answer=None):
    answer = answer or {"text": WORDS}
    return json.loads(commands.respond(request["session"], request["id"], answer, typed=True).line)


def exchange(kind, agent=None):
    """A request, its answer, and three echoes."""
    agent = agent or Agent()
    request = agent.ask(kind=kind, options=None)
    command = respond(request, {"text": WORDS, "values": {"pin": WORDS}})
    refusal = {"reason": "invalid", "detail": f"{WORDS} is wrong"}
    echo = {"answer": {"text": WORDS}, "by": f"who typed {WORDS}"}
    return [
        request,
        command,
        agent.emit("control.rejected", refusal, cause=command["id"]),
        agent.follow("answered", request, echo, a=WORDS),
        agent.follow("resolved", request, {"resolution": WORDS, "seen": {WORDS: 1}}),
    ]


def kept(intake):
    journal = intake.store.journal
    return [journal.line(index) + b"\n" for index in range(journal.end)]


@pytest.mark.parametrize("kind", ["auth", "input"])
async def test_in_any_order_a_secret_is_masked_and_any_other_answer_is_exact(kind):
    for events in permutations(exchange(kind)):
        heard = []
        async with watching(wire := Wire()) as intake:
            intake.on_delivery.append(lambda delivery, heard=heard: heard.append(repr(delivery)))
            await until(lambda: wire.state is FeedState.LIVE)
            for event in events:
                await wire.emit(event)
            lines = kept(intake)
        if kind == "auth":
            assert (len(lines), WORDS in repr([lines, heard])) == (5, False)
        else:
            assert sorted(lines) == sorted(jsonl([event]) for event in events)


@pytest.mark.parametrize("kind", ["auth", "input"])
def test_a_reply_file_that_is_read_before_the_log(kind, tmp_path):
    request, command, *echoes = exchange(kind)
    namesake = Agent(host="host-b").ask(kind="input")  # the same session name and the same id
    (folder := tmp_path / "logs").mkdir()
    for name, events in {"a": [namesake], "b": [command], "c": [request, *echoes]}.items():
        (folder / f"{name}.jsonl").write_bytes(jsonl(events))
    out = cli("tail", "--json", "--no-follow", folder).stdout
    if kind == "auth":
        assert WORDS not in out.decode() + cli("tail", "--no-follow", folder).out
    else:
        assert sorted(out.splitlines()) == sorted(
            jsonl([namesake, request, command, *echoes]).splitlines()
        )
    assert summary(folder)["events"] == len(out.splitlines()) == 6


def test_a_secret_of_one_emitter_does_not_mask_the_answer_of_its_namesake():
    secret, plain = Agent(), Agent(host="host-b")
    secret.ask(kind="auth")
    plain.follow("answered", plain.ask(kind="input"), {"answer": {"text": WORDS}})
    data = jsonl(secret.events + plain.events)
    assert cli("tail", "--json", "-", input=data).stdout == data


async def test_words_whose_request_never_comes_are_masked_and_not_lost(monkeypatch):
    monkeypatch.setattr(secrecy, "_MOMENT_SECONDS", 0.05)
    _, *orphans = exchange("input")
    async with watching(Wire(*orphans)) as intake:
        await until(lambda: intake.store.journal.end == 4)
        assert WORDS not in repr(kept(intake))
    out = cli("tail", "--json", "-", input=jsonl(orphans)).out
    assert (out.count("\n"), WORDS in out) == (4, False)


async def test_what_is_held_is_delivered_on_quitting():
    async with watching(wire := Wire(exchange("input")[1])) as intake:
        await until(lambda: wire.state is FeedState.LIVE)
    assert [json.loads(line)["data"] for line in kept(intake)] == [{"answer": {"text": MASK}}]


async def test_what_cannot_hold_a_secret_is_neither_held_nor_changed():
    agent, other, unseen = Agent(), Agent("other"), {"id": "unseen"}
    agent.ask(kind="auth")
    pause = json.loads(commands.steer("control.pause", agent.session).line)
    agent.emit("control.rejected", {"reason": "busy", "detail": "compacting"}, cause=pause["id"])
    agent.follow("answered", unseen, {"answer": {"option": "allow"}, "by": "ann", "via": "oob"})
    agent.follow("resolved", unseen, {"resolution": "answered", "latency_ms": 5})
    other.emit("session.started")
    other.emit("control.rejected", {"reason": "busy", "detail": "compacting"}, cause="unseen")
    events = [pause, *agent.events, *other.events]
    async with watching(wire := Wire(*events)) as intake:
        await until(lambda: wire.state is FeedState.LIVE)
        assert b"".join(kept(intake)) == jsonl(events)


async def test_the_refusal_of_our_own_secret_answer_comes_at_once_and_does_not_quote_it():
    agent = Agent()
    async with on_screen(wire := Wire(agent.ask(kind="auth", options=None))) as person:
        await person.press("a")
        await person.write(WORDS)
        await person.press("enter")
        [command] = await until(lambda: wire.sent)
        refusal = {"reason": "invalid", "detail": f"{WORDS} is wrong"}
        await wire.emit(agent.emit("control.rejected", refusal, cause=command["id"]))
        assert person.intake.store.journal.end == 3
        await person.sees("could not use it")
        assert WORDS not in person.text + repr(kept(person.intake))


def test_a_refusal_is_masked_where_a_gap_may_hide_the_request():
    agent = Agent()
    started, refusal = agent.emit("session.started"), exchange("auth", agent)[2]
    out = cli("tail", "--json", "-", input=jsonl([started, refusal])).out
    assert json.loads(out.splitlines()[1])["data"] == {"reason": "invalid", "detail": MASK}


def test_a_refusal_of_an_unseen_command_is_masked_in_a_session_that_asked_for_a_secret():
    agent = Agent()
    agent.emit("session.started")
    exchange("auth", agent)
    out = cli("tail", "--json", "-", input=jsonl(agent.events[:3])).out
    assert json.loads(out.splitlines()[2])["data"] == {"reason": "invalid", "detail": MASK}


async def test_a_request_with_no_payload_may_be_for_a_secret(tmp_path):
    request, command, *_ = exchange("auth")
    del request["data"]
    lines = await read_in_turn(tmp_path, [request | {"capture": "none"}, command])
    assert (len(lines), WORDS in repr(lines)) == (2, False)


def test_an_option_stays_only_if_it_was_offered():
    agent = Agent()
    request = agent.ask(kind="auth")
    answers = [{"option": "allow", "text": WORDS}, {"option": WORDS}, {"values": {"pin": 1234}}]
    data = jsonl([request, *(respond(request, answer) for answer in answers)])
    lines = cli("tail", "--json", "-", input=data).out.splitlines()[1:]
    assert [json.loads(line)["data"]["answer"] for line in lines] == [
        {"option": "allow", "text": MASK},
        *[{"text": MASK}] * 2,
    ]


ECHOES = {
    "by": {"data": {"by": f"token {WORDS}"}},
    "by, beside an option": {"data": {"answer": {"option": "other"}, "by": WORDS}},
    "by, beside other words": {"data": {"answer": {"text": "hidden"}, "by": WORDS}},
    "an option": {"data": {"answer": {"option": WORDS}}},
    "a key": {"data": {WORDS: True}},
    "a key of the answer": {"data": {"answer": {WORDS: True}}},
    "an attribute's name": {WORDS: True},
    "a figure": {"data": {"latency_ms": [WORDS]}},
    "the cost": {"data": {"cost": {"note": WORDS}}},
    "the currency": {"data": {"cost": {"currency": WORDS, "total": 1}}},
}


async def read_in_turn(folder, events):
    """Each from a file of its own, in one load."""
    paths = [folder / f"{number}.jsonl" for number in range(len(events))]
    for path, event in zip(paths, events, strict=True):
        path.write_bytes(jsonl([event]))
    await (intake := Intake(Store(), [Files([*map(str, paths)])])).run(follow=False)
    return sorted(kept(intake))


@pytest.mark.parametrize("place", [*ECHOES, "subject"])
@pytest.mark.parametrize("kind", ["auth", "input"])
async def test_an_echo_is_masked_wherever_it_stands(kind, place, tmp_path):
    agent = Agent()
    command = respond(request := agent.ask(kind=kind))
    echoes = [agent.emit("control.rejected", cause=command["id"])]
    if place != "subject":
        echoes += [agent.follow("answered", request), agent.follow("resolved", request)]
    echoes = [echo | ECHOES.get(place, {"subject": WORDS}) for echo in echoes]
    for events in ([request, command, *echoes], [*echoes, command, request]):
        lines = await read_in_turn(tmp_path, events)
        if kind == "auth":
            assert (len(lines), WORDS in repr(lines)) == (len(events), False)
        else:
            assert lines == sorted(jsonl([event]) for event in events)


async def test_the_protocols_own_words_and_figures_stay(tmp_path):
    agent = Agent()
    request = agent.ask(kind="auth")
    said = {"answer": {"option": "allow"}, "by": "aep-tui", "via": "control"}
    spent = {"resolution": "answered", "latency_ms": 5, "cost": {"currency": "USD", "total": 0.5}}
    agent.follow("answered", request, said)
    agent.follow("resolved", request, spent)
    assert await read_in_turn(tmp_path, agent.events) == sorted(jsonl([e]) for e in agent.events)


async def test_an_option_whose_request_never_comes_is_exact_and_does_not_wait_as_words_do(
    monkeypatch, tmp_path
):
    monkeypatch.setattr(secrecy, "_MOMENT_SECONDS", 600)
    event = Agent().follow("answered", {"id": "unseen"}, {"answer": {"option": "eu"}, "by": "ann"})
    async with watching(wire := Wire()) as intake:
        await until(lambda: wire.state is FeedState.LIVE)
        await wire.emit(event)
        assert await until(lambda: kept(intake)) == [jsonl([event])]
    assert await read_in_turn(tmp_path, [event]) == [jsonl([event])]


@pytest.mark.parametrize("sort_keys", [True, False])
def test_neither_half_of_a_torn_line_shows_the_words(sort_keys):
    for event in exchange("auth")[1:4]:
        event.pop("a", None)
        line = json.dumps(event, sort_keys=sort_keys).encode()
        for cut in range(1, len(line)):
            skipped = load(line[:cut] + b"\n" + line[cut:]).skipped
            assert WORDS not in repr(skipped.latest), line[:cut]


def test_a_loggers_words_about_an_answer_are_not_listed():
    skipped = load(f"got {WORDS}: ".encode() + jsonl([exchange("auth")[1]])).skipped
    assert (len(skipped.latest), WORDS in repr(skipped.latest)) == (1, False)
