"""The decisions view: what it says, how it is searched, and what it exports."""

import csv
import json
import re
import stat
from pathlib import Path

import pytest
from support.events import Agent, load, messy_fleet, view
from support.running import Wire, on_screen
from support.shared import AEP_TUI, ROOT
from support.terminal import Terminal
from support.transcripts import ClaudeTranscript, write

from aep_tui.feeds.files.feed import Files
from aep_tui.formats.thread import TRANSCRIPT_HOST
from aep_tui.pacing import finish
from aep_tui.protocol.event import ALLOWED_BY, CALL_FOUND, PROMPT_MARK, RESPOND
from aep_tui.query.audit.ledger import Ledger
from aep_tui.query.audit.wording import account, glance
from aep_tui.query.finding.filter import Filter
from aep_tui.ui.setup import Replay

DAYS = 9 * 86400
TOKEN = "ghp_" + "a1B2" * 9
REFUSAL = "The user doesn't want to proceed with this tool use. The tool use was rejected."


def decide(agent, command, option="allow", words=None, end="completed", **ending):
    """A call that waits twelve seconds for somebody at a laptop."""
    call = agent.call(call_id=f"c{len(agent.events)}", args={"command": command})
    request = agent.ask(cause=call["id"])
    agent.clock += 12
    answer = {"answer": {"option": option} | ({"text": words} if words else {})}
    sender = {"source": "aep://laptop/agent/aep-tui", "agent": "aep-tui", "seq": None}
    sent = agent.emit(RESPOND, answer, subject=request["id"], **sender)
    agent.follow("answered", request, answer | {"via": "control"}, cause=sent["id"])
    agent.follow("resolved", request, {"resolution": "answered"})
    if end:
        agent.end(end, call_id=call["data"]["tool"]["call_id"], data=ending)


def entries(viewer, ledger=None):
    ledger = ledger or Ledger(viewer)
    finish(ledger.update())
    return list(map(ledger.entry, ledger.lines))


@pytest.fixture
def agent():
    agent = Agent(clock=1_700_000_000)
    agent.emit("session.started", {"cwd": "/srv/shop", "label": "tidy up"})
    decide(agent, "rm -rf build/")
    decide(agent, "git push --force", "deny", "not on main", "denied", by="user_setting")
    decide(agent, "make " + "x" * 500 + " needle", end="failed", error={"message": "Exit code 2"})
    return agent


async def test_a_line_says_what_was_asked_who_answered_how_long_it_took_and_what_followed(agent):
    async with on_screen(Wire(*agent.events), size=(160, 12)) as person:
        await person.press("d")
        for line in (
            r"TIME +AGENT +ASKED +ANSWER +WAITED +THEN +SESSION",
            r"✓ bot +Bash make x+… +allow by aep-tui on laptop +12s +✗ failed: Exit",
            r"⊘ bot +Bash git push --force +deny: not on main by aep-tui on laptop +12s +⊘ not run",
            r"✓ bot +Bash rm -rf build/ +allow by aep-tui on laptop +12s +✓ ran +shop · tidy up",
        ):
            assert re.search(line, person.text), person.text


async def test_fifty_columns_keep_the_command_and_the_answer_and_enter_shows_all(agent):
    async with on_screen(Wire(*agent.events), size=(50, 50)) as person:
        await person.press("d")
        assert re.search(r"⊘ Bash git push.* deny: not.* 12s", person.text), person.text
        await person.press("enter")
        assert person.text.count("x") >= 500
        for words in ("needle", "by: aep-tui", "where: laptop", "waited: 12s", "Exit code 2"):
            assert words in person.text
        await person.press("escape", "right")
        assert person.screen.panes.view.id == "tree"
        assert "permission" in person.cursor_line


async def test_a_search_stays_in_the_view_and_finds_what_is_cut_off_or_only_worded_there(agent):
    async with on_screen(Wire(*agent.events)) as person:

        async def search(text):
            await person.press("slash")
            await person.write(text)
            await person.press("enter")

        await person.press("d")
        await search("allow by aep")
        assert ("make" in person.cursor_line, "1 of 2" in person.text) == (True, True)
        for key, command in ("n", "rm -rf"), ("n", "make"), ("N", "rm -rf"):
            await person.press(key)
            assert command in person.cursor_line
        for text, command in ("not run", "git push"), ("exit code", "make"):
            await search(text)
            assert (command in person.cursor_line, "1 of 1" in person.text) == (True, True)
        await search("needle")  # also what the agent did in place of the push
        assert ("make" in person.cursor_line, "1 of 2" in person.text) == (True, True)
        await search("nowhere")
        assert ("no match" in person.text, person.screen.panes.view.id) == (True, "decisions")


def test_a_search_finds_what_has_since_been_added_to_a_decision(agent):
    decide(agent, "sleep 9", end=None)
    ledger = Ledger(viewer := view(agent.events))
    asked = next(e for e in agent.events if e["type"] == "attention.requested")
    sender = {"source": "aep://phone/agent/pager", "seq": None, "subject": asked["id"]}
    for text, event, place in (
        ("killed", agent.end("failed", data={"error": {"message": "killed"}}), 0),
        ("too late", agent.emit(RESPOND, {"answer": {"option": "deny"}}, **sender), 3),
    ):
        for expected in ([], [place]):
            finish(ledger.update())
            assert finish(ledger.find(text)) == expected
            load([event], viewer.store)


async def test_a_new_decision_leaves_the_cursor_on_the_one_being_read(agent):
    async with on_screen(wire := Wire(*agent.events)) as person:
        await person.press("d", "enter")
        known = len(agent.events)
        decide(agent, "date")
        await wire.emit(*agent.events[known:])
        await person.sees("4 decisions")
        assert "make" in person.cursor_line


@pytest.mark.parametrize(
    ("chosen", "left"),
    [
        ("state:denied", ["git"]),
        ("tool:Bash main -state:done", ["git"]),
        ("-needle session:main", ["git", "rm"]),
        ("session:other", ["date"]),
        ("tool:Edit", []),
    ],
)
def test_the_filter_judges_a_decision_together_with_its_call(agent, chosen, left):
    decide(other := Agent("other"), "date")
    viewer = view(agent.events + other.events)
    assert len(entries(viewer, ledger := Ledger(viewer))) == 4
    viewer.set_filter(Filter(chosen))
    assert [e.arguments["command"].split()[0] for e in entries(viewer, ledger)] == left


def test_they_are_in_the_order_of_their_times_and_can_be_narrowed(agent):
    decide(newer := Agent("other"), "date")
    viewer = view(newer.events + agent.events)
    assert [e.session for e in entries(viewer)] == ["other", "main", "main", "main"]
    viewer.narrow(viewer.store.named("other")[0])
    assert [e.session for e in entries(viewer)] == ["other"]


@pytest.mark.parametrize("seed", range(5))
def test_a_ledger_that_is_kept_up_and_often_put_down_is_the_same_as_a_new_one(seed):
    events = messy_fleet(seed, steps=80)
    ledger = Ledger(viewer := view([]))
    for start in range(0, len(events), 20):
        load(events[start : start + 20], viewer.store)
        next(ledger.update(), None)
        if start % 60 == 0:
            assert entries(viewer, ledger) == entries(viewer)
    assert entries(viewer, ledger) == entries(viewer) != []


async def test_a_replay_tells_only_of_the_moment():
    feed = Files([str(ROOT / "samples/incident.jsonl")])
    async with on_screen(feed, replay=Replay("10:18:16", 1)) as person:
        await person.press("d", "F")
        await person.sees("Saved 1 decision")
        assert "no result yet" in person.cursor_line
    record = json.loads(Path("aep-decisions.jsonl").read_text())
    assert (record["call_outcome"], record["next_tool"]) == ("no result yet", None)


@pytest.mark.parametrize(
    ("keep", "said"),
    [(9000, "Saved 300 decisions"), (400, r"Saved \d+ .*left out: \d+ older sessions beyond")],
)
def test_an_export_waits_for_the_history_and_says_what_it_left_out(project, keep, said):
    for number in range(300):
        transcript = ClaudeTranscript(f"s{number}", ago=DAYS)
        transcript.prompt("Go")
        transcript.use(f"t{number}", "Bash", {"command": "rm"})
        transcript.result(f"t{number}", REFUSAL, is_error=True)
        records = [record | {"uuid": f"{number}{record['uuid']}"} for record in transcript.records]
        write(project, f"s{number}", records, age=DAYS)
    with Terminal(AEP_TUI, "--since", "all", "--keep", keep, size=(160, 20)) as terminal:
        terminal.wait_for("tree")
        terminal.type("d", "F")
        terminal.wait_for(said)


def test_a_refusal_that_only_a_transcript_shows_is_a_decision_but_a_rules_is_not():
    transcript = ClaudeTranscript()
    transcript.prompt("Go")
    told = [
        "Permission to use Bash has been denied.",
        "Denied in aep-tui.",
        f"{REFUSAL} To tell you how to proceed, the user said:\nuse make clean",
    ]
    for number, words in enumerate(told):
        transcript.use(f"t{number}", "Bash", {"command": f"rm {number}"})
        transcript.result(f"t{number}", words, is_error=True)
    transcript.use("next", "Bash", {"command": "make clean"})
    (agent := Agent()).end("denied", data={"by": "user_setting"})
    there, here = entries(view(transcript.records + agent.events))
    assert glance(there).answer == "denied in its terminal: use make clean"
    assert (there.arguments, there.waited_seconds) == ({"command": "rm 2"}, 1)
    assert there.next_arguments == {"command": "make clean"}
    assert (here.outcome, here.by, here.where) == ("deny", "aep-tui", "")


def test_so_is_an_approval_whose_wait_is_not_known():
    transcript = ClaudeTranscript()
    transcript.prompt("Go")
    for source in ("config", "user_temporary"):
        transcript.use(source, "Bash", {"command": source})
        transcript.result(source, "Exit code 1", is_error=True)
        transcript.records[-1]["permissionDecision"] = {"decision": "accept", "source": source}
    (seen,) = map(glance, entries(view(transcript.records)))
    assert (seen.asked, seen.answer) == ("user_temporary", "allowed in its terminal")
    assert (seen.waited, seen.then) == ("", "failed: Exit code 1")


@pytest.mark.parametrize(("ended", "waited"), [(-1, "2.0s"), (30, ">2.0s")])
def test_a_wait_that_went_on_at_the_agents_terminal_is_not_given_as_whole(ended, waited):
    agent, hook = Agent(clock=1000), Agent(clock=1000)
    hook.source += PROMPT_MARK + "1"
    call = agent.call(call_id="c")
    request = hook.ask()
    hook.emit(CALL_FOUND, cause=call["id"])
    hook.clock += 2
    hook.follow("timeout", request)
    agent.clock = hook.clock + ended
    agent.end(call_id="c")
    (seen,) = map(glance, entries(view(agent.events + hook.events)))
    assert (seen.answer, seen.waited, seen.then) == ("allowed in its terminal", waited, "ran")


def test_what_the_events_do_not_show_is_not_said():
    agent = Agent()
    agent.follow("answered", {"id": "missed"}, {"answer": {"option": "allow"}})
    (entry,) = entries(view(agent.events))
    seen = glance(entry)
    assert (seen.asked, seen.answer) == ("(its prompt was missed)", "allow")
    assert not any((seen.who, seen.where, seen.waited, seen.then))
    assert "Then" not in [passage.text for passage in account(entry, utc=True)]


async def test_a_secret_answer_is_neither_shown_nor_found_nor_exported():
    agent = Agent()
    request = agent.ask("Your code?", kind="auth", options=None)
    agent.follow("answered", request, {"answer": {"text": "opensesame"}})
    agent.call(args={"command": "login opensesame"})
    async with on_screen(Wire(*agent.events)) as person:
        await person.press("d", "enter", "W")
        await person.sees("Saved 1 decision")
        assert "Your code?" in person.text
        assert "opensesame" not in person.text + Path("aep-decisions.csv").read_text()
        await person.press("slash", *"sesame", "enter")
        await person.sees("no match")


async def test_an_export_is_private_masked_and_inert_and_has_only_what_is_shown(agent):
    hostile = f"=cmd|' /C calc'!A0;@SUM(1)\n+1 \x1b[2J\x9b\u202e\ud800 {'y' * 390} {TOKEN}"
    decide(agent, hostile, "deny", " -2+3", "denied")
    async with on_screen(Wire(*agent.events)) as person:
        await person.press("d")
        assert "W export CSV  F export JSONL" in person.text
        await person.press("f", *"state", "colon", *"denied", "enter")
        for key, form in ("W", "csv"), ("F", "jsonl"):
            await person.press(key)
            await person.sees(f"Saved 2 decisions, with 1 secret masked, to aep-decisions.{form}")
    for path in map(Path, ("aep-decisions.csv", "aep-decisions.jsonl")):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert not re.search("ghp_|[\x1b\x9b\u202e]", path.read_text())
    with open("aep-decisions.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert rows[0]["command"].startswith("'=cmd|' /C calc'!A0;'@SUM(1)\n'+1 \\x1b[2J")
    assert [row["words"] for row in rows] == [" '-2+3", "not on main"]
    newest, older = map(json.loads, Path("aep-decisions.jsonl").read_text().splitlines())
    assert newest["command"] == hostile.replace(TOKEN, "********")
    assert list(older) == list(rows[1])
    assert older.items() >= {
        *[("command", "git push --force"), ("outcome", "deny"), ("words", "not on main")],
        *[("by", "aep-tui"), ("where", "laptop"), ("waited_seconds", 12.02)],
        *[("decided_at", "2023-11-14T22:13:44.110Z"), ("call_outcome", "not run")],
    }


def prompt_on(call, name, prompt="Allow?", **question):
    emitter = Agent(clock=1000)
    emitter.source += PROMPT_MARK + name
    emitter.request = emitter.ask(prompt, **question)
    if call:
        emitter.emit(CALL_FOUND, cause=call["id"])
    return emitter


def test_a_card_that_gave_way_to_a_slow_hook_is_no_decision_of_its_own():
    agent = Agent(clock=1000)
    call = agent.call(call_id="c")
    card, hook = prompt_on(call, "terminal-1", respond_via=["oob"]), prompt_on(call, "1")
    card.follow("resolved", card.request, {"resolution": "dismissed"})
    hook.follow("answered", hook.request, {"answer": {"option": "allow"}, "via": "control"})
    agent.end(call_id="c")
    found = entries(view(agent.events + card.events + hook.events))
    assert [entry.outcome for entry in found] == ["allow"]


def test_the_advice_to_get_a_hook_is_not_what_was_asked():
    card = prompt_on(None, "terminal-1", "Add a hook", kind="input", respond_via=["oob"])
    card.follow("answered", card.request, {"answer": {}, "via": "oob"})
    (entry,) = entries(view(card.events))
    assert (entry.prompt, glance(entry).asked) == ("", "(asked in its terminal)")


def test_a_card_that_was_recorded_open_waits_only_until_its_call_has_ended():
    agent = Agent(clock=1000)
    card = prompt_on(agent.call(call_id="c"), "terminal-1", respond_via=["oob"])
    assert len(view(agent.events + card.events).queue.pending(1001)) == 1
    agent.end(call_id="c")  # which a later run of the viewer has added
    assert not view(agent.events + card.events).queue.pending(1001)


@pytest.mark.parametrize("keys", [["d", "enter"], ["z", "d"]])
async def test_its_own_keys_are_hinted_beside_the_inspector_and_in_the_past(agent, keys):
    async with on_screen(Wire(*agent.events)) as person:
        await person.press(*keys)
        assert "W export CSV" in person.text.split("\n")[-1]


def test_a_card_that_was_recorded_open_does_not_hide_the_approval_that_followed():
    agent = Agent(host=TRANSCRIPT_HOST, clock=1000)
    card = prompt_on(agent.call(call_id="c"), "terminal-1", respond_via=["oob"])
    agent.end(call_id="c", data={ALLOWED_BY: "user"})
    (entry,) = entries(view(agent.events + card.events))
    assert entry.outcome == "allowed in its terminal"


@pytest.mark.parametrize(
    ("reason", "is_sent", "said"),
    [
        ("killed", False, "not answered: killed"),
        ("link lost", True, "yes may have been applied"),
        (None, True, "dismissed"),
    ],
)
def test_a_request_that_closed_with_no_answer_is_no_success(reason, is_sent, said):
    agent = Agent(clock=1000)
    request = agent.ask()
    if is_sent:
        sender = {"source": "aep://laptop/agent/aep-tui", "agent": "aep-tui", "seq": None}
        agent.emit(RESPOND, {"answer": {"option": "yes"}}, subject=request["id"], **sender)
    agent.follow("resolved", request, {"resolution": "dismissed", "reason": reason})
    (entry,) = entries(view(agent.events))
    assert (entry.state.value, entry.outcome) == ("cut-short", said)
