"""It never sends an answer that the person did not mean. The numbers are those in the manual."""

import time
from itertools import accumulate

import pytest
from support.events import EVERY_FIELD, Agent, jsonl
from support.running import Wire, holding, on_screen, until, watching

from aep_tui.control import sight
from aep_tui.control.reply_file import ReplyFile
from aep_tui.control.rules import Blocked
from aep_tui.feeds.files.feed import Files
from aep_tui.feeds.intake import FeedState
from aep_tui.protocol.event import format_time
from aep_tui.query.finding.filter import Filter
from aep_tui.ui.setup import Replay

ALLOW, DENY = {"option": "allow"}, {"option": "deny"}


@pytest.fixture
def agent():
    return Agent()


async def test_1_an_arriving_request_takes_no_focus_and_moves_no_selection(agent):
    wire = Wire(agent.call(), agent.call("Read"))
    async with on_screen(wire) as person:
        await person.press("up")
        row, focus = person.screen.panes.view.row, person.app.focused
        await wire.emit(first := agent.ask("First?"))
        await person.sees("First?")
        assert (person.screen.panes.view.row, person.app.focused) == (row, focus)
        await person.press("1", "enter", "escape", "a", "enter")
        await person.sees("Pick an option")
        await wire.emit(Agent("older", clock=1000).ask("Older?"))
        await person.sees("Attention (2)")
        assert not wire.sent
        await person.press("1", "enter")
        assert await until(lambda: wire.answers) == [(first["id"], ALLOW)]


async def test_2_when_the_selected_request_closes_the_next_key_answers_nothing(agent):
    wire = Wire(first := agent.ask("First?"), agent.ask("Second?"))
    async with on_screen(wire) as person:
        await person.press("a", "1")
        await wire.emit(agent.follow("timeout", first))
        await person.press("enter", "1", "enter")
        await person.sees("has timed out")
        await person.rest()
        assert not wire.sent


async def test_2_a_pick_and_a_draft_belong_to_one_request(agent):
    wire = Wire(agent.ask("First?"), second := agent.ask("Second?"))
    async with on_screen(wire) as person:
        await person.press("a", "1", "r", "h", "i", "escape", "down", "enter")
        await person.sees("Pick an option")
        await person.press("2", "enter")
        assert await until(lambda: wire.answers) == [(second["id"], DENY)]
        await person.press("a")
        await person.sees("words: hi")
        await person.press("enter")
        await person.sees("Pick an option")


async def test_2_keys_meant_for_a_card_that_has_just_gone_do_not_answer_the_next(agent):
    wire = Wire(first := agent.ask("First?"), agent.ask("Second?"))
    async with on_screen(wire) as person:
        await wire.emit(agent.follow("resolved", first))
        await person.look()
        await person.burst("a", "1", "enter")
        await person.rest()
        await person.sees("only just appeared")
        assert not wire.sent


async def test_3_a_held_enter_sends_once_and_does_not_send_again_after_a_refusal(agent):
    wire = Wire(agent.ask("First?", kind="input", options=None), agent.ask("Second?"))
    async with on_screen(wire) as person:
        await person.press("a", "x", "enter", "enter", "enter")
        await until(lambda: wire.sent)
        await wire.emit(
            agent.emit("control.rejected", {"reason": "busy"}, cause=wire.sent[0]["id"])
        )
        await person.press("enter", "enter", "enter")
        await person.rest()
        assert len(wire.sent) == 1


async def test_3_a_held_enter_does_not_run_through_a_form_and_send_it(agent):
    wire = Wire(agent.ask(kind="form", options=None, fields=EVERY_FIELD[1:]))
    async with on_screen(wire) as person:
        await person.press("a", *["enter"] * 8)
        await person.sees("may have been held down")
        await person.rest()
        assert not wire.sent


@pytest.mark.parametrize("text", ["a1\nb", "data 1\n", "a11\n", "ha1\n"])
async def test_3_pasted_text_answers_nothing_bracketed_or_not(agent, text):
    wire = Wire(agent.ask())
    async with on_screen(wire) as person:
        await person.paste(text)
        await person.burst(*({"\n": "enter", " ": "space"}.get(key, key) for key in text))
        await person.rest()
        await person.paste("1\n")
        await person.rest()
        assert not wire.sent


async def test_3_keys_typed_before_a_request_was_drawn_do_not_answer_it(agent):
    wire = Wire()
    async with on_screen(wire) as person:
        typed_at = time.monotonic()
        await wire.emit(agent.ask())
        await person.sees("May I?")
        await person.burst("a", "1", "enter", at=typed_at)
        await person.rest()
        assert not wire.sent
        await person.waits_until_calm()
        await person.press("a", "1", "enter")
        assert (await until(lambda: wire.answers))[0][1] == ALLOW


async def test_4_the_whole_prompt_and_call_can_be_read_and_tricks_show_as_such(agent):
    call = agent.call(
        args={"command": "echo ok" + "\n" * 60 + "rm -rf \u202e~", "hidden": "\x1b[8m"}
    )
    wire = Wire(call, agent.ask("word " * 400 + "END-OF-PROMPT", cause=call["id"]))
    async with on_screen(wire, size=(80, 24)) as person:
        await person.press("a")
        await person.sees("more lines")
        read = person.text
        while "more line" in person.text:
            await person.press("pagedown")
            read += person.text
        for words in ("END-OF-PROMPT", "rm -rf \\u202e~", "hidden: \\x1b[8m"):
            assert words in read


async def test_4_nothing_is_sent_from_a_terminal_too_small_to_show_the_request(agent):
    wire = Wire(agent.ask())
    async with on_screen(wire, size=(20, 4)) as person:
        await person.press("a", "1", "enter")
        await person.rest()
        assert not wire.sent


@pytest.mark.parametrize(
    ("arrange", "why"),
    [
        (lambda agent: agent.ask(expires_at=format_time(time.time() - 1)), "has expired"),
        (lambda agent: (agent.ask(), agent.emit("session.ended")), "session has ended"),
        (lambda agent: agent.ask(respond_via=["oob"]), "only in its own interface"),
        (lambda agent: agent.emit("attention.requested", id=agent.ask()["id"]), "two events"),
    ],
)
async def test_5_a_request_that_cannot_be_answered_says_why(agent, arrange, why):
    arrange(agent)
    async with on_screen(wire := Wire(*agent.events)) as person:
        await person.press("a", "1", "enter")
        await person.sees(why)
        await person.rest()
        assert not wire.sent
        await person.press("x")
        assert "Attention" not in person.text


async def test_5_nothing_is_answered_while_a_backlog_loads_or_in_the_past(agent):
    async with on_screen(wire := Wire(agent.ask())) as person:
        person.intake.report(wire, FeedState.LOADING)
        await person.press("a", "1", "enter")
        await person.sees("Still loading")
        person.intake.report(wire, FeedState.LIVE)
        await person.press("escape", "z", "a", "1", "enter")
        await person.sees("This is the past")
        await person.rest()
        assert not wire.sent


@pytest.mark.parametrize("options", [{"replay": Replay("100%")}, {}])
async def test_5_a_replay_and_a_read_only_viewer_have_no_key_that_sends(agent, options):
    async with on_screen(wire := Wire(agent.ask()), outbox="Not from here.", **options) as person:
        await person.press("a", "1", "r", "enter", "escape", "C", "y", "a")
        await person.sees("Not from here.")
        await person.press("question_mark")
        assert "Dismiss" in person.text
        assert not any(
            words in person.text for words in ("Pick an option", "Cancel the", "Pause the")
        )
        assert not wire.sent


async def test_5_a_request_that_closes_while_its_answer_is_queued_gets_none(agent):
    async with watching(wire := Wire(request := agent.ask())) as intake:
        await holding(intake, 1)
        attempt = intake.outbox.prepare(intake.store.sessions[0], request["id"], ALLOW)
        intake.open("late").push(jsonl([agent.follow("timeout", request)]))
        await intake.outbox.deliver_answer(attempt, request["id"])
        assert (wire.sent, attempt.detail) == ([], "Not sent. This request has timed out.")


async def test_6_the_queue_ignores_folding_and_filters_and_a_folded_row_shows_it(agent):
    child = Agent("child", agent="helper")
    child.emit("session.started", {"parent": {"session": "main"}})
    events = agent.emit("session.started"), *child.events, child.ask("Deep down?")
    async with on_screen(Wire(*events), filter=Filter("agent:nobody")) as person:
        await person.sees("Nothing matches")
        await person.sees("Deep down?")
        await person.press("escape", "H")
        assert "▸" in person.cursor_line
        assert "? waiting" in person.cursor_line
        await person.sees("Deep down?")


async def test_7_nothing_goes_where_another_emitter_has_used_the_name(agent):
    async with on_screen(wire := Wire(agent.ask())) as person:
        await person.press("a", "1")
        await wire.emit(Agent(host="host-b").emit("session.started"))
        await person.press("enter")
        await person.sees("Another agent has used the session name main")
        await person.rest()
        assert not wire.sent


async def test_7_a_reply_file_is_refused_once_any_source_shows_a_namesake(agent, tmp_path):
    (log := tmp_path / "log.jsonl").write_bytes(jsonl([request := agent.ask()]))
    async with watching(Files([str(log)]), reply_to=ReplyFile(tmp_path / "replies")) as intake:
        await holding(intake, 1)
        intake.outbox.check(session := intake.store.sessions[0], request["id"])
        intake.open("other").push(jsonl([Agent(host="host-b").emit("session.started")]))
        await holding(intake, 2)
        with pytest.raises(Blocked, match="Another agent"):
            intake.outbox.check(session, request["id"])


async def test_7_a_request_with_no_way_back_says_how_to_make_one(agent, tmp_path):
    (log := tmp_path / "log.jsonl").write_bytes(jsonl([agent.ask()]))
    async with on_screen(Files([str(log)]), wire := Wire()) as person:
        await person.press("a", "1", "enter")
        await person.sees("--reply-to")
        await person.rest()
        assert not wire.sent


async def test_keys_typed_while_a_source_loads_are_kept_and_only_sending_waits(agent):
    async with on_screen(wire := Wire(agent.ask(kind="auth", options=None))) as person:
        person.intake.report(wire, FeedState.LOADING)
        await person.press("a", "x", "q", "enter")
        await person.sees("Nothing was sent. Still loading")
        person.intake.report(wire, FeedState.LIVE)
        await person.press("z", "enter")
        assert (await until(lambda: wire.answers))[0][1] == {"text": "xqz"}


@pytest.mark.parametrize("keys_before", [[], ["a"], ["a", "escape"]])
@pytest.mark.parametrize("is_queued", [True, False])
async def test_2_however_a_card_is_replaced_hasty_keys_do_not_answer_the_next(
    agent, keys_before, is_queued
):
    first, second = agent.ask("First?"), Agent("other").ask("Second?")
    async with on_screen(wire := Wire(first, *[second] * is_queued)) as person:
        await person.press(*keys_before)
        for news in (agent.follow("resolved", first), second):
            await wire.emit(news)
            await person.look()
        await person.burst("a")
        await person.burst("1", "enter")
        await person.rest()
        await person.sees("has been resolved" if keys_before == ["a"] else "only just appeared")
        assert not wire.sent


async def test_3_words_with_keys_missing_are_not_sent_without_a_second_look(agent):
    async with on_screen(wire := Wire(agent.ask(kind="input", options=None))) as person:
        await person.press("a")
        await person.burst(*"not", at=1.0)
        await person.press("o", "k", "enter")
        await person.sees("Some keys were ignored")
        await person.rest()
        assert not wire.sent


@pytest.mark.parametrize(
    ("gaps", "is_sent"),
    [([0.15], True), ([0.3], True), ([0.5, 0.03, 0.03], False), ([0.25, 0.08, 0.08], False)],
)
async def test_3_taps_are_told_from_a_held_key(agent, gaps, is_sent):
    wire = Wire(agent.ask(kind="form", options=None, fields=EVERY_FIELD[:1]))
    async with on_screen(wire) as person:
        await person.press("a", "x")
        for at in accumulate(gaps, initial=time.monotonic() + 1):
            person.post("enter", at)
        await person.press()
        await person.rest()
        assert bool(wire.sent) == is_sent


async def test_4_a_call_that_comes_after_its_request_is_shown_and_undoes_the_pick(agent):
    call = agent.call(args={"command": "rm -rf /prod"})
    async with on_screen(wire := Wire(agent.ask(cause=call["id"]))) as person:
        await person.sees("has not been seen")
        await person.press("a", "1")
        await wire.emit(call)
        await person.sees("│ $ rm -rf /prod")
        assert "Allow ✓" not in person.text


@pytest.mark.parametrize("reaction_seconds", [0, 0.5])
async def test_2_words_for_a_request_that_has_closed_are_never_commands(
    agent, monkeypatch, reaction_seconds
):
    monkeypatch.setattr(sight, "REACTION_SECONDS", reaction_seconds)
    async with on_screen(
        wire := Wire(first := agent.ask("First?"), agent.ask("Second?"))
    ) as person:
        await person.press("a", "2")
        await wire.emit(agent.follow("timeout", first))
        await person.look()
        await person.press("r", *"quit" * 8, "a", "1", "enter")
        await person.rest()
        assert (wire.sent, person.screen.cards.selected.ask.id) == ([], first["id"])


async def test_2_an_answer_begun_just_after_the_last_card_went_is_not_taken_as_commands(agent):
    async with on_screen(wire := Wire(request := agent.ask(kind="input", options=None))) as person:
        await wire.emit(agent.follow("timeout", request))
        await person.look()
        await person.press("a", *"vzq")
        assert (person.screen.panes.view.id, person.screen.viewer.is_present) == ("tree", True)
