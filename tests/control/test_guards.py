"""Each guard by itself. On the screen, one that failed would be covered for by the next."""

import contextlib
import json
from pathlib import Path

import pytest
from support.events import Agent, jsonl, load, view
from support.running import Wire, holding, on_screen, until, watching

from aep_tui.control.answered import Answered
from aep_tui.control.cards import Cards
from aep_tui.control.outbox import Outbox, Phase
from aep_tui.control.reply_file import ReplyFile
from aep_tui.control.rules import Blocked, NotYet
from aep_tui.control.sight import Sight
from aep_tui.feeds.intake import Intake
from aep_tui.model.store import Store
from aep_tui.protocol import commands
from aep_tui.protocol.event import CANCEL, format_time
from aep_tui.protocol.frames import Claim
from aep_tui.protocol.reader import Reader
from aep_tui.query.memory import sent_notes

ALLOW = {"option": "allow"}


@pytest.fixture
def agent():
    return Agent()


@contextlib.asynccontextmanager
async def asked(agent, wire_type=Wire, **question):
    """Yields the intake, the wire, and the session and id of a request that can be answered."""
    request = agent.ask(**question)
    async with watching(wire := wire_type(*agent.events)) as intake:
        await holding(intake, len(agent.events))
        intake.outbox.check(*(ask := (intake.store.sessions[0], request["id"])))
        yield intake, wire, ask


@pytest.mark.parametrize(
    ("ending", "run", "why"),
    [("session.ended", None, "session has ended"), ("run.cancelled", "r1", "run has ended")],
)
async def test_a_script_cannot_answer_what_has_ended(agent, ending, run, why):
    async with asked(agent) as (intake, wire, ask):
        await wire.emit(agent.emit(ending, run=run))
        with pytest.raises(Blocked, match=why):
            intake.outbox.check(*ask)


async def test_a_late_event_that_may_close_a_request_holds_its_answer_up(agent):
    async with asked(agent) as (intake, wire, ask):
        late = agent.follow("timeout", agent.events[0])
        await wire.emit(agent.emit("progress.status"))
        for batch in Reader().read_all(jsonl([late])):
            intake.store.take(batch)  # and it is not yet placed
        with pytest.raises(NotYet):
            intake.outbox.check(*ask)


async def test_an_agent_that_takes_other_commands_only_is_not_answered(agent):
    async with asked(agent) as (intake, wire, ask):
        wire.claims = lambda _: [Claim(agent.agent, frozenset({CANCEL}))]
        with pytest.raises(Blocked, match="does not accept"):
            intake.outbox.check(*ask)


async def test_a_namesake_known_only_from_a_file_may_be_at_the_far_end(agent):
    async with asked(agent) as (intake, _, ask):
        load([Agent(host="host-b").emit("session.started")], intake.store)
        with pytest.raises(Blocked, match="Another agent has used"):
            intake.outbox.check(*ask)


async def test_a_namesake_on_another_channel_may_read_the_reply_file_too(agent):
    namesake = Wire(Agent(host="host-b").emit("session.started"))
    async with watching(namesake, reply_to=ReplyFile(Path("replies"))) as intake:
        await holding(intake, 1)
        session = load([request := agent.ask()], intake.store).sessions[1]
        with pytest.raises(Blocked, match="Another agent has used"):
            intake.outbox.check(session, request["id"])


def test_a_subagents_request_dies_when_its_parent_says_that_it_has_stopped(agent):
    child, named = Agent("child"), {"child": {"session": "child"}}
    agent.emit("delegation.subagent.started", named, run="r1")
    child.emit("session.started", {"parent": {"session": agent.session, "run": "r1"}})
    child.ask()
    viewer = view(store := load(agent.events + child.events))
    outbox = Outbox(Intake(store), ReplyFile(Path("replies")))
    (cards := Cards(viewer, outbox, print)).refresh(None, is_starting=False)
    [card] = cards.pending
    assert cards.obstacle(card.ask) is None
    agent.clock += 5
    load([agent.emit("delegation.subagent.stopped", named, run="r1")], store)
    viewer.catch_up()
    assert "run has ended" in str(cards.obstacle(card.ask))


class Refusing(Wire):
    """A relay that passes on that many commands, and then refuses them, quoting each."""

    lossy, passes = True, 0

    def claims(self, session):
        return [Claim("bot", None, ack_window=0.4)]

    async def send(self, command, refused):
        await super().send(command, refused)
        if len(self.sent) > self.passes:
            refused("invalid", self.sent[-1]["data"]["answer"]["text"])


@pytest.mark.parametrize("kind", ["auth", "input"])
async def test_a_relays_refusal_is_quoted_unless_the_answer_was_secret(agent, kind):
    async with asked(agent, Refusing, kind=kind, options=None) as (intake, _, ask):
        attempt = intake.outbox.prepare(*ask, {"text": "hunter2"})
        await intake.outbox.deliver_answer(attempt, ask[1])
    assert (attempt.phase, "hunter2" in attempt.detail) == (Phase.REFUSED, kind == "input")


async def test_the_refusal_of_a_second_copy_says_nothing_of_the_first(agent):
    async with asked(agent, Refusing, kind="input", options=None) as (intake, wire, ask):
        wire.passes = 1
        for _ in range(2):  # the second is the person's, should ours have missed its moment
            attempt = intake.outbox.prepare(*ask, {"text": "yes"})
            await intake.outbox.deliver_answer(attempt, ask[1])
            assert attempt.phase is Phase.SILENT
    assert (len(wire.sent) > 1, len({command["id"] for command in wire.sent})) == (True, 1)


async def test_a_relays_refusal_does_not_undo_the_agents_acceptance(agent):
    async with asked(agent) as (intake, wire, ask):
        refusals = []

        async def send(command, refused):
            refusals.append(refused)
            await wire.emit(agent.accept({"id": command.id}))

        wire.send = send
        await intake.outbox.deliver_answer(attempt := intake.outbox.prepare(*ask, ALLOW), ask[1])
        refusals[0]("no-route", "")
    assert attempt.phase is Phase.ACCEPTED


def a_request(agent):
    return load([agent.ask()]).journal.event(0)


def an_answer(request):
    return commands.respond(request.session, request.id, ALLOW, typed=False)


@pytest.mark.parametrize(("age", "count"), [(60, 1), (3600, 0)])
def test_an_answer_far_older_than_its_request_was_to_another_with_that_id(agent, age, count):
    request = a_request(agent)
    old = json.loads(an_answer(request).line) | {"time": format_time(agent.clock - age)}
    Path("replies").write_bytes(jsonl([old]))
    assert len(Answered(Intake(Store()), Path("replies")).earlier(request)) == count


def test_of_two_viewers_that_have_both_found_no_answer_one_may_send(agent):
    request, viewers = a_request(agent), [Answered(Intake(Store()), None) for _ in range(2)]
    assert [viewer.claim(request, an_answer(request)) for viewer in viewers] == [True, False]


def test_a_viewer_that_died_while_claiming_does_not_stop_the_next(agent):
    (folder := sent_notes().saved.folder).mkdir(parents=True)
    (folder / "dying.draft").write_text('{"version": 1, "rec')
    request = a_request(agent)
    assert Answered(Intake(Store()), None).claim(request, an_answer(request))


def test_a_reply_file_that_was_emptied_is_read_from_its_start(agent):
    request, answered = a_request(agent), Answered(Intake(Store()), replies := Path("replies"))
    replies.write_text("\n" * 5000)
    assert answered.earlier(request) == []
    replies.write_bytes((command := an_answer(request)).line + b"\n")
    assert [answer.id for answer in answered.earlier(request)] == [command.id]


def test_only_what_was_painted_can_have_been_seen():
    (sight := Sight(lambda: lambda: 1.0)).paint("this")
    assert [sight.had_seen(card, 2.0) for card in ("this", "that")] == [True, False]


async def test_an_enter_in_one_piece_with_words_does_not_send_them(agent):
    async with on_screen(wire := Wire(agent.ask(kind="input", options=None))) as person:
        await person.press("a")
        await person.burst("o", "k", "enter")
        await person.rest()
        assert not wire.sent
        await person.press("enter")
        assert await until(lambda: wire.answers) == [("main-0", {"text": "ok"})]


async def test_an_enter_that_a_paste_follows_at_once_sends_nothing(agent):
    async with on_screen(wire := Wire(agent.ask())) as person:
        await person.press("a", "1")
        answering, timers = person.screen.answering, []
        answering._later = lambda _, callback: timers.append(callback)
        await person.press("enter")
        await person.paste("more")
        [settle] = timers
        settle()
        await person.rest()
        assert not wire.sent
