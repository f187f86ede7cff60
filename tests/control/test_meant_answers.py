"""Rules 9 to 15 of the manual, on the real program in a pseudo-terminal."""

import contextlib
import json
import os
import signal
import subprocess
import termios
import time
from pathlib import Path

import pytest
from support.events import Agent, jsonl
from support.running import Wire, cli, on_screen, until, wait_until
from support.shared import AEP_TUI
from support.terminal import Terminal

from aep_tui.control.keystrokes import PAUSE_SECONDS
from aep_tui.control.sight import REACTION_SECONDS
from aep_tui.protocol.event import format_time

ENTER, ESCAPE, UP, DOWN = "\r", "\x1b[27u", "\x1b[A", "\x1b[B"
LOG, REPLIES = Path("log.jsonl"), Path("replies")
WORDS = {"kind": "input", "options": None}


def append(*events):
    with LOG.open("ab") as file:
        file.write(jsonl(events))


def answers():
    commands = map(json.loads, REPLIES.read_bytes().splitlines()) if REPLIES.exists() else ()
    return [(command["session"], *command["data"]["answer"].values()) for command in commands]


def ask(*names, **question):
    agents = [Agent(name, agent=f"bot-{name}") for name in names]
    append(*(agent.ask(f"May {agent.session}?", **question) for agent in agents))
    return agents


def deny_after_a_pause(viewer):
    """Whatever the keys before might have sent would be in the file ahead of this."""
    time.sleep(PAUSE_SECONDS)
    viewer.type("a", "2", ENTER)
    return wait_until(answers)


@pytest.fixture
def open_viewer():
    with contextlib.ExitStack() as stack:

        def start(reply_to=REPLIES, **options):
            viewer = stack.enter_context(Terminal(AEP_TUI, LOG, "--reply-to", reply_to, **options))
            viewer.wait_for("(?s)LIVE.*Attention.*│")
            return viewer

        yield start


@pytest.mark.parametrize("moves", [[DOWN], ["G"], [DOWN, " "], [DOWN, " ", DOWN], [DOWN, " ", "G"]])
def test_9_the_card_that_opens_is_the_one_under_the_cursor(open_viewer, moves):
    ask("older", "newer")
    viewer = open_viewer()
    viewer.type(*moves)
    viewer.wait_for("│ May newer")
    viewer.type("a", "1", ENTER)
    assert wait_until(answers) == [("newer", "allow")]


@pytest.mark.parametrize("columns", [50, 120])
def test_9_a_card_names_its_project_and_its_session(open_viewer, columns):
    agent = Agent("s_269e")
    append(agent.emit("session.started", {"cwd": "/src/shop"}), agent.ask())
    open_viewer(size=(columns, 24)).wait_for(r"\? bot in shop.* s_269e")


def test_9_a_skipped_request_does_not_come_straight_back(open_viewer):
    ask("one", "two", "three")
    viewer = open_viewer()
    viewer.type("a", DOWN)
    viewer.wait_for("│ May two")
    viewer.type("1", ENTER)
    viewer.wait_for("▶ bot-three")
    viewer.type("a", "2", ENTER)
    viewer.wait_for("▶ bot-three.*sending")
    viewer.type("1", ENTER, UP, UP)
    viewer.wait_for("▶ bot-one")
    assert wait_until(lambda: answers()[1:]) == [("three", "deny")]


@pytest.mark.parametrize("replies", [True, False])
def test_10_a_card_that_never_reached_the_terminal_is_not_answered(open_viewer, replies):
    (seen,) = ask("seen")
    viewer = open_viewer(replies=replies)
    termios.tcflow(viewer.slave, termios.TCOOFF)
    append(seen.follow("timeout", seen.events[0]), Agent("unseen").ask("Delete it all?"))
    time.sleep(REACTION_SECONDS * 1.5)
    viewer.type("a", "1", ENTER)
    time.sleep(0.1)
    termios.tcflow(viewer.slave, termios.TCOON)
    viewer.wait_for("│ Delete it all")
    viewer.type("a", "1", ENTER)  # too soon to be a reaction to it
    time.sleep(REACTION_SECONDS)
    assert deny_after_a_pause(viewer) == [("unseen", "deny")]


def test_10_nor_is_one_that_is_still_on_its_way_down_a_slow_link(open_viewer):
    (seen,) = ask("seen")
    viewer = open_viewer()
    viewer.reading.clear()
    time.sleep(0.1)  # for a read that has already begun
    append(seen.follow("timeout", seen.events[0]), Agent("unseen").ask("Delete it all?"))
    time.sleep(REACTION_SECONDS * 1.5)
    viewer.type("a", "1", ENTER, "")
    viewer.reading.set()
    viewer.wait_for("only just appeared")
    time.sleep(REACTION_SECONDS)
    assert deny_after_a_pause(viewer) == [("unseen", "deny")]


def test_10_a_reply_that_the_shell_has_read_is_not_waited_for(open_viewer):
    ask("one", "two", "three", "four")
    viewer = open_viewer()
    viewer.type("a")
    viewer.wait_for("▶ bot-one")
    replies, viewer._answers = viewer._answers, {}
    viewer.type(DOWN)
    viewer.wait_for("│ May two")
    viewer.type("\x1a")
    assert os.WIFSTOPPED(os.waitpid(viewer.process.pid, os.WUNTRACED)[1])
    viewer._answers = replies
    resumed_at = len(viewer.output)
    viewer.process.send_signal(signal.SIGCONT)
    wait_until(lambda: b"bot-three" in viewer.output[resumed_at:])
    for name in ("three", "four"):
        viewer.type(DOWN)
        viewer.wait_for(f"│ May {name}")
    viewer.type("1", ENTER)
    assert wait_until(answers) == [("four", "allow")]


def test_10_a_terminal_that_never_replies_can_still_answer(open_viewer):
    ask("one")
    open_viewer(replies=False).type("a", "1", ENTER)
    assert wait_until(answers) == [("one", "allow")]


def test_11_after_an_answer_words_go_whole_to_the_next_request(open_viewer):
    ask("one", "two", **WORDS)
    viewer = open_viewer()
    viewer.type("a", *"blue", ENTER)
    viewer.wait_for("▶ bot-two")
    viewer.type(*"same as before", ENTER)
    assert wait_until(lambda: answers()[1:]) == [("two", "same as before")]


def test_11_words_after_the_last_answer_do_not_go_to_a_skipped_request(open_viewer):
    ask("one", "two", **WORDS)
    viewer = open_viewer()
    viewer.type("a", DOWN)
    viewer.wait_for("▶ bot-two")
    viewer.type(*"yes", ENTER, *"all good", ENTER, UP)
    viewer.wait_for("▶ bot-one")
    assert answers() == [("two", "yes")]


def test_11_a_doubled_enter_does_not_send_the_next_requests_abandoned_draft(open_viewer):
    ask("one")
    ask("two", **WORDS)
    viewer = open_viewer()
    viewer.type("a", DOWN)
    viewer.wait_for("▶ bot-two")
    viewer.type(*"yes, unless", ESCAPE)
    viewer.wait_for("│ May one")
    viewer.type("a", "2", ENTER, ENTER, gap=0.12)
    viewer.wait_for("(?s)▶ bot-two.*once more")
    assert answers() == [("one", "deny")]


def test_11_a_word_whose_first_letters_moved_the_cursor_is_not_sent_unchecked(open_viewer):
    ask("one", **WORDS)
    viewer = open_viewer()
    viewer.type(*"java", ENTER)
    viewer.wait_for("taken as commands")
    assert answers() == []


@pytest.mark.parametrize("keys", [" ea2", [*"a2?", ESCAPE, ""]])
def test_12_other_commands_on_the_way_cost_nothing(open_viewer, keys):
    ask("one")
    viewer = open_viewer()
    viewer.type(*keys, gap=0.2)
    viewer.wait_for("▶ bot-one(?s:.*)Deny ✓")
    viewer.type(ENTER)
    assert wait_until(answers) == [("one", "deny")]


@pytest.mark.parametrize("words", ["same as before", "has a plan"])
def test_11_words_typed_at_the_tree_go_nowhere(open_viewer, words):
    ask("one", **WORDS)
    viewer = open_viewer()
    viewer.type(*words, ENTER)
    viewer.wait_for("meant for somewhere else")
    time.sleep(PAUSE_SECONDS)
    viewer.type(*"blue", ENTER)
    assert wait_until(answers) == [("one", "blue")]


@pytest.mark.parametrize(
    "writes",
    [
        ["ls data1"],
        ["a1"],
        ["a1\r"],
        ["a", "1 x"],
        [*"beta1"],
        [*"sha1"],
        [*"a1st"],
        [*"av1"],
        [*"a1.1"],
        [*"a 1"],
    ],
)
def test_12_text_leaves_nothing_picked(open_viewer, writes):
    ask("one")
    viewer = open_viewer()
    viewer.type(*writes)
    time.sleep(PAUSE_SECONDS)
    viewer.type(ENTER)
    assert deny_after_a_pause(viewer) == [("one", "deny")]


@pytest.mark.parametrize("gap", [0.06, 0.15, 0.3])
def test_12_quick_typing_in_a_form_is_sent(open_viewer, gap):
    ask("one", kind="form", options=None, fields=[{"id": "app"}, {"id": "zone"}])
    open_viewer().type(*"aweb\reu\r\r", gap=gap)
    assert wait_until(answers) == [("one", {"app": "web", "zone": "eu"})]


@pytest.mark.parametrize("is_restarted", [False, True])
def test_13_a_second_viewer_contradicts_an_answer_only_when_asked_to(
    open_viewer, is_restarted, sockets
):
    ask("one")
    elsewhere = {"env": {"XDG_RUNTIME_DIR": str(sockets / "elsewhere")}}
    first, second = open_viewer(), None if is_restarted else open_viewer(**elsewhere)
    first.type("a", "1", ENTER)
    wait_until(answers)
    second = second or open_viewer(**elsewhere)
    second.wait_for("(?s)answered elsewhere.*already answered this with allow")
    time.sleep(REACTION_SECONDS)
    second.type("a", "2", ENTER, ENTER)
    second.wait_for("Nothing was sent")
    assert answers() == [("one", "allow")]
    second.type(ENTER)
    second.wait_for("y/n")
    second.type("y", "2", ENTER)
    assert wait_until(lambda: answers()[1:]) == [("one", "deny")]


def test_13_nor_once_the_agent_has_emptied_the_reply_file(open_viewer):
    ask("one")
    open_viewer().type("a", "1", ENTER)
    wait_until(answers)
    REPLIES.write_text("")
    open_viewer().wait_for("already answered this with allow")


def test_13_nor_does_one_that_answers_through_a_fifo(open_viewer):
    ask("one")
    os.mkfifo("fifo")
    with open(os.open("fifo", os.O_RDWR), "rb") as fifo:
        open_viewer("fifo").type("a", "1", ENTER)
        assert b"allow" in fifo.readline()
        open_viewer("fifo").wait_for("already answered this with allow")


def test_13_of_scripts_that_race_one_answers_and_a_refused_answer_does_not_count():
    (agent,) = ask("one")
    command = [AEP_TUI, "respond", LOG, "one-0", "--reply-to", REPLIES, "--option"]
    scripts = [subprocess.Popen([*command, option]) for option in ("allow", "deny") * 2]
    wait_until(lambda: sum(script.poll() == 3 for script in scripts) == 3)
    (sent,) = map(json.loads, REPLIES.read_bytes().splitlines())
    assert "--again" in cli(*command[1:], "deny").err
    append(agent.emit("control.rejected", {"reason": "busy"}, cause=sent["id"]))
    assert [script.wait(15) for script in scripts] == [3] * 4
    for number, options in enumerate([[], ["--again"]], 2):
        scripts.append(subprocess.Popen([*command, "deny", *options]))
        wait_until(lambda number=number: len(answers()) == number)
    for script in scripts:
        script.terminate()
        script.wait()


async def test_14_an_answer_that_lost_the_race_is_recorded_as_too_late():
    agent = Agent()
    async with on_screen(wire := Wire(request := agent.ask())) as person:
        await person.press("a", "2", "enter")
        await until(lambda: wire.sent)
        await wire.emit(agent.follow("answered", request, {"answer": {"option": "allow"}}))
        await wire.emit(
            agent.emit("control.rejected", {"reason": "refused"}, cause=wire.sent[0]["id"])
        )
        await person.sees("Your answer to bot came too late")
        await person.press("escape", "d")
        await person.sees("allow; deny came too late")


async def test_15_a_request_dies_with_its_run():
    agent = Agent()
    async with on_screen(
        wire := Wire(agent.ask(), agent.emit("run.cancelled", run="r1"))
    ) as person:
        await person.press("a", "1", "enter")
        await person.sees("Its run has ended")
        await person.rest()
        assert (wire.sent, "nobody needs you" in person.text) == ([], True)


@pytest.mark.parametrize(
    ("skew", "patience", "is_open"), [(-300, 60, True), (300, 0, False), (-4000, 60, False)]
)
async def test_15_a_live_requests_deadline_is_on_the_agents_clock(skew, patience, is_open):
    agent = Agent(clock=time.time() + skew)
    async with on_screen(wire := Wire()) as person:
        await wire.emit(agent.ask(expires_at=format_time(agent.clock + patience)))
        await person.sees("waiting 0s" if is_open else "expired")
        await person.press("a", "1", "enter")
        await person.rest()
        assert bool(wire.sent) == is_open


async def test_a_huge_form_costs_only_what_is_on_the_screen(monkeypatch):
    from aep_tui.ui.attention import card

    drawn, draw = [], card._label
    monkeypatch.setattr(card, "_label", lambda field: drawn.append(field) or draw(field))
    fields = [{"id": f"f{n}"} for n in range(2000)]
    options = [{"id": f"o{n}", "label": "x"} for n in range(20_000)]
    async with on_screen(wire := Wire(Agent().ask(fields=fields, options=options))) as person:
        await person.press("a", "x", "enter")
        await person.sees("f3 ")
        assert len({field.id for field in drawn}) < 40
        person.screen.cards.draft.go(2000)
        await person.press("left", "enter")
        assert (await until(lambda: wire.answers))[0][1] == {
            "option": "o19999",
            "values": {"f0": "x"},
        }
