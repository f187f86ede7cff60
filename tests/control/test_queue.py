"""A long queue, and rule 16: an answer for many."""

import re
from pathlib import Path

import pytest
from support.events import EVERY_FIELD, OPTIONS, Agent
from support.queues import answered, asking, fleet, send, wire_of
from support.running import on_screen, until

from aep_tui.config import load
from aep_tui.control import sight
from aep_tui.model.standing import Section
from aep_tui.protocol import commands
from aep_tui.protocol.event import PROMPT_MARK
from aep_tui.query.attention.queue import Queue
from aep_tui.ui.keymap import Keymap

ALLOW, DENY = {"option": "allow"}, {"option": "deny"}


def panel(person):
    return re.split("─ (?:Attention|One answer)", person.text)[1].split("\n")[:-1]


def line_of(person, words):
    return next(n for n, line in enumerate(person.text.split("\n")) if re.search(words, line))


@pytest.mark.parametrize("size", [(160, 50), (80, 24), (50, 20)])
async def test_lines_show_project_and_command_and_take_the_screen_only_in_focus(size):
    async with on_screen(fleet(40)[1], size=size) as person:
        assert len(panel(person)) <= size[1] * 0.4
        await person.press("a")
        assert len(panel(person)) >= size[1] - 7
        found = [re.search(r"(shop|billing).* (make job\d\d)", line) for line in panel(person)]
        assert len(found := list(filter(None, found))) >= size[1] - 14
        assert len({(match.start(1), match.start(2)) for match in found}) == 1


async def test_it_keeps_its_place_as_requests_close_and_moves_on_after_an_answer(monkeypatch):
    monkeypatch.setattr(sight, "REACTION_SECONDS", 0)
    agents, wire = fleet(30)
    async with on_screen(wire, size=(80, 24)) as person:
        await person.press("a", *["down"] * 16)
        line = line_of(person, "›.*job16")
        await wire.emit(*(agent.follow("timeout", agent.request) for agent in agents[:2]))
        await person.sees("Attention (28)")
        assert line_of(person, "›.*job16") == line
        await send(person, "2")
        await person.sees("$ make job17")
        await wire.emit(agents[17].follow("timeout", agents[17].request))
        await person.sees("has timed out")
        await person.press("down")
        await person.sees("$ make job18")
        assert answered(wire) == {"s16": "deny"}


async def test_a_request_for_its_own_terminal_says_so_and_is_passed_over():
    wire = wire_of(asking(0), asking(1, respond_via=["oob"]), asking(2))
    async with on_screen(wire) as person:
        assert re.search("billing.*make job01 +in its terminal", "\n".join(panel(person)))
        await person.press("a")
        await send(person, "1")
        await person.sees("$ make job02")


async def test_the_line_of_an_agent_with_no_hook_is_not_the_advice_to_get_one():
    agent = Agent("blocked")
    agent.source += PROMPT_MARK + "terminal-1"
    agent.ask("Add a hook", kind="input", options=None, respond_via=["oob"])
    async with on_screen(wire_of(asking(0), agent)) as person:
        assert re.search("waits for you +in its terminal", "\n".join(panel(person)))


async def test_16_the_marked_are_listed_and_answered_and_no_others():
    agents, wire = fleet(4)
    async with on_screen(wire) as person:
        await person.press("a", "m", "down", "m", "1")
        await person.waits_until_calm()
        await person.press("enter")
        assert not wire.sent  # the digit was not for the card that the cursor had moved on to
        assert re.findall(r"job\d+", "".join(panel(person))) == ["job00", "job02"]
        await send(person, "2")
        assert wire.answers == [(agents[n].request["id"], DENY) for n in (0, 2)]
        await person.sees("Sending to 2 of 2.")
        await person.sees("$ make job03")


async def test_16_none_is_taken_in_that_came_or_changed_after_the_list_and_that_is_said():
    agents, late = [asking(number) for number in range(3)], asking(3)
    call = late.events.pop(1)
    async with on_screen(wire := wire_of(*agents, late), size=(200, 40)) as person:
        await person.press("a", "M", "enter", "1")
        await wire.emit(call, *asking(4).events, agents[0].follow("timeout", agents[0].request))
        await wire.emit(Agent("s1", host="rival").emit("session.started"))
        await person.sees("2 left out")
        await person.press("enter")
        await person.rest()
        assert answered(wire) == {"s2": "allow"}
        for words in ("1 of 4", "s0: It no longer waits", "s3: It changed", "s1: Another agent"):
            await person.sees(words)


async def test_16_a_long_list_and_a_long_command_must_have_been_shown_whole():
    long = asking(9, "echo " + "padding " * 150 + "&& rm -rf END")
    async with on_screen(wire := wire_of(*fleet(8)[0], long), size=(50, 20)) as person:
        await person.press("a", "M", "enter")
        read = person.text
        await person.burst(*["pagedown"] * 9)  # the pages between are never painted
        for _ in range(9):
            if "more: PgDn" not in person.text:
                break
            read += person.text
            await send(person, "1")
            assert not wire.sent
            await person.sees("Read on to the end")
            await person.press("pagedown")
        read += person.text
        assert [n for n in range(8) if f"job{n:02}" not in read] == []
        assert "END" in read
        await send(person, "1")
        assert len(wire.sent) == 9


async def test_16_a_line_under_a_toast_has_not_been_shown():
    async with on_screen(wire := fleet(8)[1], size=(80, 24)) as person:
        await person.press("a", "M", "enter")
        for _ in range(3):
            person.app.tell("In the way")
        await person.sees("In the way")
        person.screen.query_one("#listing").move(pages=1)
        await person.look()
        await person.sees("job07")
        await send(person, "1")
        assert not wire.sent


async def test_16_lines_that_were_shown_at_another_width_do_not_count():
    async with on_screen(fleet(20)[1], size=(50, 20)) as person:
        await person.press("a", "M", "enter", "pagedown", "pagedown")
        await person.pilot.resize_terminal(120, 20)
        await person.look()
        await person.sees("job00")
        await person.burst("pagedown", "pagedown", "pagedown")
        await person.sees("job05")


@pytest.mark.parametrize(("height", "sent"), [(2, 0), (6, 0), (7, 1)])
async def test_16_a_list_or_its_options_off_the_screen_have_not_been_shown(height, sent):
    async with on_screen(wire := fleet(1)[1], size=(80, height)) as person:
        await person.press("a", "M", "enter", *["pagedown"] * 3)
        await send(person, "1")
        assert len(wire.sent) == sent


async def test_16_a_long_queue_leaves_room_to_say_which_were_left_out():
    agents, wire = fleet(20)
    async with on_screen(wire, size=(50, 20)) as person:
        await person.press("a", "m", "m", "enter")
        await wire.emit(agents[0].follow("timeout", agents[0].request))
        await send(person, "1")
        await person.sees("waits.", 3)


async def test_a_toast_gives_way_to_the_open_card():
    long = asking(0, "rm -rf / #" + "\necho" * 20)
    async with on_screen(wire_of(long), size=(50, 16)) as person:
        for _ in range(2):
            person.app.notify("In the way " * 3, timeout=60)
        await person.sees("In the way")
        await person.press("a")
        await until(lambda: "In the way" not in person.text, 3)
        await person.sees("rm -rf /")


async def test_padding_does_not_push_the_rest_of_a_command_off_its_line():
    async with on_screen(wire_of(asking(0), asking(1, f"echo ok{' ' * 200}; rm x"))) as person:
        assert "echo ok ; rm x" in "".join(panel(person))


async def test_a_narrow_card_keeps_its_tool_and_a_last_line_is_shown_rather_than_announced():
    always = {"id": "always_allow", "label": "Always allow " + "this " * 9 + "END"}
    async with on_screen(wire_of(asking(0, options=[*OPTIONS, always])), size=(44, 20)) as person:
        assert re.search(
            r"(?s)\? bot in shop on host-a · s0 · Bash .*END", "\n".join(panel(person))
        )


async def test_16_one_whose_answer_met_silence_is_not_marked(monkeypatch):
    monkeypatch.setattr(commands, "ACK_WINDOW_SECONDS", 0.2)
    async with on_screen(fleet(2)[1]) as person:
        await person.press("a", "1", "enter")
        await person.sees("1 with no reply")
        await person.press("M")
        assert [ask.session.name for ask in person.screen.cards.marks.asks] == ["s1"]


async def test_16_one_whose_agent_seems_gone_is_answered_only_by_itself(monkeypatch):
    monkeypatch.setattr(Queue, "_gone", lambda *_: Section.RUNNING)
    async with on_screen(wire := fleet(1)[1]) as person:
        await person.press("a", "m")
        await person.sees("seems to have gone")
        await send(person, "1")
        assert answered(wire) == {"s0": "allow"}


@pytest.mark.parametrize(
    "question",
    [
        {"kind": "auth"},
        {"kind": "review"},
        {"fields": EVERY_FIELD[2:3]},
        {"options": None},
        {"options": OPTIONS[:1]},
        {"options": [{"id": "always", "label": "Allow"}, OPTIONS[1]]},
        {"options": [{"id": "allow", "label": "Allow from now on"}, OPTIONS[1]]},
        {"options": [{"id": "once", "label": "Allow"}, *OPTIONS]},
        {"respond_via": ["oob"]},
    ],
)
async def test_16_what_might_mean_something_else_is_not_marked(question):
    async with on_screen(wire_of(asking(0), asking(1, **question))) as person:
        await person.press("a", "M")
        assert [ask.session.name for ask in person.screen.cards.marks.asks] == ["s0"]


async def test_16_each_gets_its_own_option_and_always_is_never_among_them():
    always = {"id": "always_allow", "label": "Always allow Bash(make *)"}
    leave = {"id": "leave_to_its_terminal", "label": "Leave to its terminal"}
    theirs = [always, {"id": "reject", "label": "Deny"}, {"id": "once", "label": "Allow once"}]
    wire = wire_of(asking(0, options=[*OPTIONS, leave, always]), asking(1, options=theirs))
    async with on_screen(wire) as person:
        await person.press("a", "M", "enter")
        assert not re.search("Always|Leave", person.text)
        await send(person, "3")
        await send(person, "1")
        assert answered(wire) == {"s0": "allow", "s1": "once"}


async def test_16_keys_for_marks_that_have_gone_do_not_answer_the_card():
    agents, wire = fleet(2)
    async with on_screen(wire) as person:
        await person.press("a", "m")
        await wire.emit(agents[0].follow("timeout", agents[0].request))
        await person.sees("Attention (1)")
        await person.press("enter")
        await send(person, "1")
        assert not wire.sent


async def test_16_words_undo_the_pick_and_escape_goes_back_a_step_at_a_time():
    async with on_screen(wire := fleet(2)[1]) as person:
        await person.press("a", "M", "enter", "1", "r", "enter")
        await person.sees("Words cannot go")
        await person.waits_until_calm()
        await person.press("enter", "escape")
        await person.sees("2 marked")
        await person.press("escape")
        await send(person, "2")
        assert answered(wire) == {"s0": "deny"}


async def test_16_a_refusal_of_one_of_many_is_counted_in_the_title():
    agents, wire = fleet(2)
    async with on_screen(wire) as person:
        await person.press("a", "M", "enter", "1", "enter")
        await until(lambda: len(wire.sent) == 2)
        refusal = agents[1].emit("control.rejected", {"reason": "busy"}, cause=wire.sent[1]["id"])
        await wire.emit(refusal)
        await person.sees("· 1 refused")


async def test_a_config_that_has_taken_the_marking_key_keeps_it(monkeypatch):
    Path("config.toml").write_text('[keys]\ndismiss = "m"\nnext_mark = "M"\nprevious_mark = "U"')
    monkeypatch.setenv("AEP_TUI_CONFIG", "config.toml")
    config = load()
    keymap = Keymap(config, [], can_send=True)
    assert [keymap.key_for(name) for name in ("mark", "mark_all", "next_mark")] == ["", "M", "M"]
    async with on_screen(fleet(3)[1], config=config) as person:
        await person.press("a")
        assert "mark" not in person.text
        await person.press("m", "question_mark", "escape")
        await person.sees("Attention (2)")


async def test_m_is_the_next_mark_at_the_tree_and_marks_in_the_queue(monkeypatch):
    monkeypatch.setattr(sight, "REACTION_SECONDS", 0)
    async with on_screen(fleet(2)[1]) as person:
        viewer = person.screen.viewer
        await person.press("z", "less_than_sign", "m")
        await person.sees("Attention (1)")
        await person.press("z")
        await person.waits_until_calm()
        await person.press("a", "m")
        await person.sees("1 marked")
        assert viewer.is_present
