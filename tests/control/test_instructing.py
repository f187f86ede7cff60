"""Sending an instruction: from the screen, and to real agents."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.events import Agent
from support.running import Wire, cli, on_screen, until
from support.servers import TOKEN, free_port
from support.shared import AEP_TUI, TOOLS
from support.terminal import Terminal

from aep_tui.config import Config
from aep_tui.control.states import Mode
from aep_tui.feeds.demo.feed import Demo
from aep_tui.protocol import commands
from aep_tui.protocol.frames import Claim
from aep_tui.ui.attention.panel import AttentionPanel

INSTRUCT = "x.vendor.control.instruct"


class Rostered(Wire):
    accepts, down = frozenset({INSTRUCT}), None

    def claims(self, session):
        return [Claim("bot", self.accepts)]

    def obstacle(self):
        return self.down


@pytest.fixture
def agent():
    agent = Agent()
    agent.emit("session.started", {"label": "fix the login", "cwd": "/srv/shop"})
    agent.emit("run.started", {"prompt": "go on"}, run="r1")
    return agent


async def draft(person, words="stop"):
    await person.press("I")
    await person.paste(words)


async def send(person):
    await person.press("ctrl+s")
    await until(lambda: person.screen.instructing.mode is not Mode.CONFIRMING)
    await person.rest()


async def test_17_it_is_named_sent_queued_and_delivered_in_the_tree_and_the_conversation(agent):
    async with on_screen(wire := Rostered(*agent.events)) as person:
        await person.sees("I instruct")
        await person.press("c")
        await draft(person, "use the\rstaging database\r")
        await person.sees("bot in shop on host-a · fix the login · main")
        await send(person)
        (command,) = wire.sent
        assert (command["type"], command["session"]) == (INSTRUCT, "main")
        assert command["data"] == {"text": "use the\nstaging database"}
        assert command["capture"] == "full"
        assert "seq" not in command
        await person.sees("instruction · sending")
        await wire.emit(agent.accept(command))
        await person.sees("instruction · queued")
        await person.sees("Instruction to bot: accepted.")
        await person.press("escape")
        await person.sees("queued: use the")
        await wire.emit(agent.emit("x.vendor.instruction.delivered", cause=command["id"]))
        await person.sees("staging database  → delivered")
        assert "queued" not in person.text


async def test_17_a_sentence_goes_whole_into_the_draft_and_a_request_takes_none_of_it(agent):
    async with on_screen(wire := Rostered(*agent.events)) as person:
        await person.write("I think")
        await wire.emit(agent.ask(), Agent("newer").emit("session.started"))
        await person.press("space", "a", "1", "enter", "y", "enter")
        await person.burst("x", "ctrl+s")
        await person.rest()
        assert not wire.sent
        await person.press("end")
        await send(person)
        assert [(c["session"], c["data"]["text"]) for c in wire.sent] == [
            ("main", "I think a1\ny\nx")
        ]


async def test_17_a_click_on_a_card_does_not_turn_the_drafts_keys_into_an_answer(agent):
    agent.ask()
    async with on_screen(wire := Rostered(*agent.events)) as person:
        await draft(person, "take ")
        await person.pilot.click(AttentionPanel)
        await person.rest()
        await person.press("1", "enter")
        await person.rest()
        assert not wire.sent
        await person.sees("take 1")


async def test_17_a_draft_survives_a_dead_link_a_silence_and_a_refusal(agent, monkeypatch):
    monkeypatch.setattr(commands, "ACK_WINDOW_SECONDS", 0.2)
    async with on_screen(wire := Rostered(*agent.events)) as person:
        wire.claims = lambda _: [Claim("bot", wire.accepts, 0.2)]
        await draft(person)
        wire.down = "The link is down."
        await send(person)
        await person.sees("Nothing was sent. The link is down.")
        assert not wire.sent
        await person.press("escape", "I")
        wire.down = None
        await send(person)
        await person.sees("No acknowledgement came")
        wire.claims = lambda _: [Claim("bot", wire.accepts)]
        await person.press("I")
        await send(person)
        assert wire.sent == [wire.sent[0]] * 2
        await wire.emit(
            agent.emit("control.rejected", {"reason": "busy"}, cause=wire.sent[0]["id"])
        )
        await person.press("I")
        await person.sees("Refused: the agent is busy")
        await send(person)
        assert wire.sent[2]["data"] == {"text": "stop"}
        assert wire.sent[2]["id"] != wire.sent[0]["id"]


async def test_a_refusal_by_the_relay_is_told_as_one(agent):
    async def refuse(_, refused):
        refused("no-route", "")

    async with on_screen(wire := Rostered(*agent.events)) as person:
        wire.send = refuse
        await draft(person)
        await send(person)
        await person.sees("refused by the relay: the agent is not")
        await person.press("escape", "c")
        await person.sees("instruction · refused by the relay")


@pytest.mark.parametrize("upset", ["end", "rival", "past", "roster"])
async def test_17_all_is_checked_again_at_the_instant_of_writing(agent, upset):
    async def refresh(_):
        if upset == "past":
            person.screen.viewer.playhead.go(1)
            person.screen.viewer.catch_up()
        elif upset == "roster":
            wire.accepts = frozenset()
        else:
            rival = Agent(host="host-b").emit("session.started")
            await wire.emit(rival if upset == "rival" else agent.emit("session.ended"))

    async with on_screen(wire := Rostered(*agent.events)) as person:
        wire.refresh = refresh
        await draft(person)
        await send(person)
        await person.sees("Not sent.")
        assert not wire.sent
        assert "I instruct" not in person.text


async def test_17_what_does_not_fit_is_sent_only_once_every_page_has_been_shown(agent):
    async with on_screen(wire := Rostered(*agent.events), size=(80, 24)) as person:
        await draft(person, words := "\n".join(f"step {n}" for n in range(36)))
        for keys in ["pageup"], ["pageup", "pageup", "pageup", "x"], ["backspace"]:
            await person.press(*keys)
            await send(person)
            await person.sees("read it all to send it")
            assert not wire.sent
        await person.press("pageup", "pageup", "pageup")
        await person.sees("step 0")
        await send(person)
        assert [command["data"]["text"] for command in wire.sent] == [words]


async def test_it_is_not_offered_without_a_roster_or_when_read_only(agent):
    for wire, outbox in (Wire(*agent.events), None), (Rostered(*agent.events), "--read-only"):
        async with on_screen(wire, outbox=outbox) as person:
            await person.press("I")
            assert "Instruct" not in person.text
            assert "I instruct" not in person.text


async def test_a_binding_of_the_persons_own_keeps_the_key(agent):
    config = Config(Path("config.toml"), keys={"view": "I"})
    async with on_screen(Rostered(*agent.events), config=config) as person:
        await person.press("I")
        assert person.screen.panes.view.id == "log"
        assert "instruct" not in person.text.lower()


async def test_a_demo_agent_takes_one():
    async with on_screen(Demo()) as person:
        await person.press("c")
        await draft(person, "keep the build")
        await person.sees("claude-code in shop · fix flaky login test · ")
        await send(person)
        await person.sees("instruction · queued")
        await person.press("a", "2", "enter")
        await person.sees("instruction · delivered")


@pytest.mark.parametrize("way", ["relay", "listen"])
def test_an_agent_on_the_official_sdk_is_instructed_and_the_recording_says_so(
    way, request, tmp_path
):
    port, recording = free_port(), tmp_path / "recording.jsonl"
    url = request.getfixturevalue("relay").url if way == "relay" else f"http://127.0.0.1:{port}"
    source = [url] if way == "relay" else ["--listen", port]
    command = [sys.executable, "-B", TOOLS / "sdk_agent.py", url, TOKEN]
    with Terminal(AEP_TUI, *source, "--record", recording, env={"AEP_TOKEN": TOKEN}) as terminal:
        terminal.wait_for("REC")
        with subprocess.Popen(command, stdout=subprocess.PIPE) as agent:
            terminal.wait_for("I instruct")
            terminal.type("I think we should stop\r")
            terminal.wait_for("I think we should stop")
            terminal.type("\x13")
            terminal.wait_for("queued: I think")
            terminal.type("a", "1", "\r")
            report = json.loads(agent.communicate(timeout=20)[0])
        terminal.wait_for("nobody needs you")
    assert report["instructions"] == ["I think we should stop"]
    assert cli("summary", "--strict", recording).returncode == 0
    with Terminal(AEP_TUI, recording) as terminal:
        terminal.wait_for("we should stop  → delivered")
