"""What is sent for each kind of request, and what the card says of it afterwards."""

import json

import pytest
from support.events import EVERY_FIELD, Agent
from support.running import Wire, on_screen, until

from aep_tui.feeds.recorder import Recorder
from aep_tui.protocol import commands

ALLOW, DENY = {"option": "allow"}, {"option": "deny"}


@pytest.fixture
def agent():
    return Agent()


async def test_an_option_is_sent_as_a_real_command(agent):
    wire = Wire(request := agent.ask())
    async with on_screen(wire) as person:
        await person.press("a", "2", "enter")
        (command,) = await until(lambda: wire.sent)
    assert command["type"] == "control.attention.respond"
    assert (command["session"], command["subject"], command["cause"]) == (
        "main",
        request["id"],
        request["id"],
    )
    assert (command["agent"], command["capture"], command["data"]) == (
        "aep-tui",
        "metadata",
        {"answer": DENY},
    )
    assert "seq" not in command


async def test_words_go_with_an_option_and_never_instead_of_one(agent):
    wire = Wire(request := agent.ask())
    async with on_screen(wire) as person:
        await person.press("a", "r")
        await person.write("allow q1")
        await person.press("backspace", "enter")
        await person.sees("Pick an option")
        await person.press("2", "enter")
        assert await until(lambda: wire.answers) == [(request["id"], DENY | {"text": "allow q"})]
        assert wire.sent[0]["capture"] == "full"


async def test_a_request_with_no_options_takes_words_alone(agent):
    wire = Wire(request := agent.ask(kind="input", options=None))
    async with on_screen(wire) as person:
        await person.press("a")
        await person.paste("two\rlines\r")
        await person.rest()
        assert not wire.sent
        await person.press("enter")
        assert await until(lambda: wire.answers) == [(request["id"], {"text": "two\nlines"})]


async def test_an_option_beyond_the_ninth_is_reached_with_the_arrows(agent):
    wire = Wire(agent.ask(options=[{"id": f"o{n}", "label": "?"} for n in range(1, 12)]))
    async with on_screen(wire) as person:
        await person.press("a", "left")
        await person.sees("[o11] ✓")
        await person.press("enter")
        assert (await until(lambda: wire.answers))[0][1] == {"option": "o11"}


async def test_a_form_is_validated_field_by_field(agent):
    wire = Wire(agent.ask(kind="form", options=None, fields=EVERY_FIELD))
    async with on_screen(wire) as person:
        await person.press("a", "enter")
        await person.sees("This field is required")
        await person.press("x", "enter", "1", "2", "enter")
        await person.sees("must be at most 9")
        await person.press("tab", "tab", "tab", "tab", "enter")
        await person.sees("Size must be at most 9")
        await person.rest()
        assert not wire.sent


async def test_8_an_answer_is_sending_then_accepted_and_settled_only_by_the_stream(agent):
    async with on_screen(wire := Wire(request := agent.ask())) as person:
        await person.press("a", "1", "enter")
        await person.sees("sending…")
        await until(lambda: wire.sent)
        await wire.emit(Agent("other").accept(wire.sent[0]))
        await person.look()
        assert "sending…" in person.text
        await wire.emit(agent.accept(wire.sent[0]))
        await person.sees("accepted")
        assert "1 needs you" in person.text
        await wire.emit(
            agent.follow("answered", request, {"answer": ALLOW}, cause=wire.sent[0]["id"])
        )
        await person.sees("nobody needs you")
        await person.press("d")
        await person.sees(" by aep-tui")
        assert "allow" in person.cursor_line


async def test_8_a_refusal_reopens_it_with_the_reason_and_the_draft_under_a_new_id(agent):
    async with on_screen(wire := Wire(agent.ask())) as person:
        await person.press("a", "2", "r", "n", "o", "enter")
        await until(lambda: wire.sent)
        await wire.emit(
            agent.emit(
                "control.rejected",
                {"reason": "busy", "detail": "compacting"},
                cause=wire.sent[0]["id"],
            )
        )
        await person.sees("the agent is busy (compacting)")
        await person.press("a")
        await person.sees("words: no")
        await person.press("2", "enter")
        await until(lambda: len(wire.sent) == 2)
        assert wire.answers[0] == wire.answers[1]
        assert wire.sent[0]["id"] != wire.sent[1]["id"]


async def test_8_after_silence_the_same_answer_keeps_its_id_and_another_gets_a_new_one(
    agent, monkeypatch
):
    monkeypatch.setattr(commands, "ACK_WINDOW_SECONDS", 0.2)
    async with on_screen(wire := Wire(agent.ask())) as person:
        for number, key in enumerate("112", 1):
            await person.press("a", key, "enter")
            await until(lambda number=number: len(wire.sent) == number)
            await person.look()
            await person.sees("It may already have been applied")
        assert wire.sent[0] == wire.sent[1]
        assert wire.sent[2]["id"] != wire.sent[0]["id"]


async def test_8_a_secret_is_masked_and_kept_out_of_the_journal_and_recordings(agent, tmp_path):
    async with on_screen(wire := Wire(request := agent.ask(kind="auth", options=None))) as person:
        Recorder(recording := tmp_path / "recording.jsonl", person.intake)
        await person.press("a")
        await person.write("hunter2")
        await person.sees("•••••••")
        assert "hunter2" not in person.text
        await person.press("enter")
        assert (await until(lambda: wire.answers))[0][1] == {"text": "hunter2"}
        await wire.emit(wire.sent[0], agent.follow("answered", request, wire.sent[0]["data"]))
        journal = person.intake.store.journal
        assert journal.end == 3
        assert not any(b"hunter2" in journal.line(index) for index in range(3))
        assert [
            json.loads(line)["data"]["answer"] for line in recording.read_bytes().splitlines()
        ] == [{"text": commands.MASK}] * 2
