"""Rule 13 across a restart, with sources that do not replay commands."""

import pytest
from support.events import Agent, load
from support.running import Wire, holding, watching

from aep_tui.cli.demo import demo
from aep_tui.control.answered import Answered
from aep_tui.control.rules import AnsweredElsewhere
from aep_tui.feeds.intake import Intake
from aep_tui.model.store import Store
from aep_tui.pacing import finish
from aep_tui.private import runtime_folder
from aep_tui.protocol import commands
from aep_tui.query.audit.ledger import Ledger
from aep_tui.query.memory import Memory
from aep_tui.query.viewer import Viewer


def claim(agent, answer, answered=None):
    request = load(agent.events).journal.event(0)
    command = commands.respond(request.session, request.id, answer, typed=True)
    answered = answered or Answered(Intake(Store()), None)
    return answered.claim(request, command) and command


async def test_13_an_answer_outlasts_the_runtime_folder_and_is_not_sent_again(monkeypatch, home):
    request = (agent := Agent()).ask()
    agent.accept({"id": claim(agent, {"option": "allow"}).id})
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(home / "after a reboot"))
    async with watching(wire := Wire(*agent.events)) as intake:
        await holding(intake, 2)
        with pytest.raises(AnsweredElsewhere, match=r"with allow\. The agent accepted it"):
            intake.outbox.check(intake.store.sessions[0], request["id"])
    assert wire.sent == []


def test_13_two_viewers_that_cannot_write_their_state_do_not_both_answer(monkeypatch, home):
    (home / "no folder").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "no folder"))
    (agent := Agent()).ask()
    assert claim(agent, {"option": "allow"})
    assert not claim(agent, {"option": "deny"})


def test_13_a_refused_answer_stops_no_other():
    (agent := Agent()).ask()
    first = Answered(Intake(Store()), None)
    command = claim(agent, {"option": "allow"}, first)
    assert not claim(agent, {"option": "deny"})
    first.release(command)
    assert claim(agent, {"option": "deny"})


@pytest.mark.parametrize("kind", ["auth", "permission"])
def test_no_note_holds_words_or_a_secret(home, kind):
    (agent := Agent()).ask(kind=kind)
    option = "hunter2" if kind == "auth" else "ghp_" + "hunter2" * 5 + "x"
    claim(agent, {"option": option, "text": "hunter2", "values": {"pin": "hunter2"}})
    (note,), (copy,) = home.rglob("*.json"), runtime_folder().rglob("*.json")
    assert "hunter2" not in note.read_text() + copy.read_text()


@pytest.mark.parametrize(
    ("won", "by", "late"), [("allow", "aep-tui", ()), ("deny", "", ("allow",))]
)
def test_14_the_history_knows_an_answer_of_an_earlier_run(won, by, late):
    request = (agent := Agent()).ask()
    command = claim(agent, {"option": "allow"})
    agent.follow("answered", request, {"answer": {"option": won}}, cause=command.id if by else "x")
    ledger = Ledger(Viewer(load(agent.events), memory=Memory.opened(None)))
    finish(ledger.update())
    entry = ledger.entry(*ledger.lines)
    assert (entry.outcome, entry.by, entry.too_late) == (won, by, late)


def test_the_demos_answers_are_not_kept(home, monkeypatch):
    shown = []
    monkeypatch.setattr("aep_tui.cli.demo.show", lambda setup, **_: shown.append(setup))
    demo.main([], standalone_mode=False)
    (agent := Agent()).ask()
    assert claim(agent, {"option": "allow"}, shown[0].outbox.rules.answered)
    assert (shown[0].memory.kept, list(home.rglob("*.json"))) == ([], [])
