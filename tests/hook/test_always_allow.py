""" "Always allow" adds the rules that it shows, and nothing else."""

import time

import pytest
from support.events import Agent
from support.running import Wire, on_screen

from aep_tui.control.keystrokes import BURST_SECONDS
from aep_tui.errors import UsageError
from aep_tui.formats.registry import prompts

ALWAYS = {"option": "always_allow"}
RULE = {"toolName": "Bash", "ruleContent": "npm test *"}
ADD = {"type": "addRules", "rules": [RULE], "behavior": "allow", "destination": "localSettings"}
MODE = {"type": "setMode", "mode": "bypassPermissions", "destination": "session"}
FOLDER = {"type": "addDirectories", "directories": ["/"], "destination": "session"}
LOCAL = "saved in the project's .claude/settings.local.json"


def prompt(suggestions, agent="claude-code", **changes):
    given = {"hook_event_name": "PermissionRequest", "permission_suggestions": suggestions}
    given |= {"tool_name": "Bash", "tool_input": {"command": "npm test"}}
    return prompts()[agent](given | changes)


def decision(asked, answer):
    return asked.output(answer)["hookSpecificOutput"]["decision"]


@pytest.mark.parametrize(
    ("added", "words"),
    [
        ([ADD], f"Bash(npm test *), {LOCAL}"),
        (
            [ADD | {"rules": [RULE, {"toolName": "Web"}]}],
            f"Bash(npm test *) and any use of Web, {LOCAL}",
        ),
        (
            [ADD | {"destination": "session"}, ADD | {"destination": "userSettings"}],
            "Bash(npm test *), until this session ends; "
            "Bash(npm test *), saved for every project in {home}/.claude/settings.json",
        ),
    ],
)
def test_it_comes_last_and_adds_only_what_it_shows(home, added, words):
    asked = prompt([MODE, *added, FOLDER])
    *usual, always = asked.request()["options"]
    assert [option["id"] for option in usual] == ["allow", "deny", "leave_to_its_terminal"]
    assert always["label"] == "Always allow " + words.format(home=home)
    assert decision(asked, ALWAYS) == {"behavior": "allow", "updatedPermissions": added}
    assert decision(asked, {"option": "allow"}) == {"behavior": "allow"}
    with pytest.raises(UsageError, match="only with Deny"):
        asked.output(ALWAYS | {"text": "but only today"})


@pytest.mark.parametrize(
    "suggestions",
    [
        *(None, "rules", [None, 1], [], [MODE, FOLDER]),
        [ADD | {"type": "replaceRules"}],
        [ADD | {"behavior": "deny"}],
        [ADD | {"destination": "elsewhere"}],
        [ADD | {"scope": "everything"}],
        [ADD | {"rules": []}],
        [ADD | {"rules": [RULE, RULE | {"ruleContent": 1}]}],
        [ADD | {"rules": [RULE | {"except": "x"}]}],
        [ADD | {"rules": [RULE | {"ruleContent": "x" * 300}]}],
    ],
)
def test_it_is_not_offered_for_what_cannot_be_shown_as_a_rule(suggestions):
    with pytest.raises(UsageError, match="not an option"):
        prompt(suggestions).output(ALWAYS)


def test_it_is_never_offered_for_codex_or_for_a_question():
    questions = {"questions": [{"question": "Which?", "options": [{"label": "Red"}]}]}
    question = prompt([ADD], tool_name="AskUserQuestion", tool_input=questions)
    for asked in (prompt([ADD], "codex"), question):
        with pytest.raises(UsageError, match="not an option"):
            asked.output(ALWAYS)


async def test_the_longest_rule_is_whole_on_a_small_screen_once_it_is_picked():
    rule = " ".join(letter * 24 for letter in "abcdefg")
    request = prompt([ADD | {"rules": [RULE | {"ruleContent": rule}]}]).request()
    async with on_screen(Wire(Agent().ask(**request)), size=(50, 20)) as person:
        await person.press("a", "4")
        assert "".join(f"4 Always allow Bash({rule}), {LOCAL} ✓".split()) in "".join(
            person.text.split()
        )


@pytest.mark.parametrize(("height", "sent"), [(20, 1), (10, 0)])
async def test_a_rule_that_does_not_fit_the_screen_is_not_added(height, sent):
    request = prompt([ADD | {"rules": [RULE | {"ruleContent": "x" * 150}]}]).request()
    async with on_screen(wire := Wire(Agent().ask(**request)), size=(50, height)) as person:
        await person.press("a", "4", "enter")
        await person.rest()
        assert len(wire.sent) == sent


async def test_an_enter_typed_before_the_picked_rule_was_painted_does_not_send():
    async with on_screen(wire := Wire(Agent().ask(**prompt([ADD]).request()))) as person:
        await person.press("a")
        await person.waits_until_calm()
        typed = time.monotonic()
        await person.burst("4", at=typed)
        await person.burst("enter", at=typed + BURST_SECONDS * 1.1)
        await person.sees("read the whole rule")
        assert not wire.sent
