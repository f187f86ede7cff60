"""A thread's calls. Up to three records tell of each: its request, an item, and its output."""

import re

from aep_tui.formats.codex import outcomes
from aep_tui.formats.codex.edits import PATCH_COMMAND
from aep_tui.formats.plans import Planning, with_plan
from aep_tui.formats.shared import RANDOM_ID
from aep_tui.formats.shelf import Archive, Ids
from aep_tui.formats.tellers import Mark
from aep_tui.formats.thread import Call, Outcome, Thread
from aep_tui.formats.values import objects, text
from aep_tui.protocol.commands import MASK
from aep_tui.protocol.event import Record, dig

REQUESTS = {
    "function_call": "tool",
    "custom_tool_call": "tool",
    "local_shell_call": "shell",
    "tool_search_call": "tool_search",
}
HOSTED = {"web_search_call": "web_search", "image_generation_call": "image_generation"}
"""The API runs these, so one record is both the request and the output."""
OUTPUTS = ("function_call_output", "custom_tool_call_output", "tool_search_output")
ITEMS = {
    **dict.fromkeys(["CommandExecution", "exec_command_end"], "exec_command"),
    **dict.fromkeys(["FileChange", "patch_apply_end"], "apply_patch"),
    **dict.fromkeys(["McpToolCall", "mcp_tool_call_end"], "mcp"),
    **dict.fromkeys(["DynamicToolCall", "dynamic_tool_call_response", "Extension"], "tool"),
    **dict.fromkeys(["WebSearch", "web_search_end"], "web_search"),
    **dict.fromkeys(["ImageGeneration", "image_generation_end"], "image_generation"),
    **dict.fromkeys(["ImageView", "view_image_tool_call"], "view_image"),
    **dict.fromkeys(["CollabAgentToolCall", "collab_agent_spawn_end"], "spawn_agent"),
}
"""Each table gives the tool's name, for a record that has none."""

PLANNING = Planning("update_plan", "plan", "step")
_SHELL = re.compile(r"\S*sh -l?c ")
_UNPRINTED = (hash("apply_patch"), hash(PLANNING.tool))
"""The marks of calls that a stream leaves out if they fail before they have an item."""
_ARGUMENTS = ("command", "changes", "query", "action", "path", "prompt", "revised_prompt")


class Calls:
    def __init__(self, thread: Thread) -> None:
        self.may_be_copies = True
        """With no turn ids to go by, a fork's copy of a call is known only by the call's id."""
        self._thread = thread
        self._verdicts: dict[Call, Outcome] = {}
        """What items have said of calls whose output is still to come."""
        self._running: dict[tuple[str, str], Call] = {}
        """Processes and scripts that have outlasted their output."""
        self._itemises = False
        """Whether the commands inside scripts have items of their own."""
        self._inner: set[str] = set()
        """The ids of calls known only by their items, which a later script may use again."""
        self._earlier: Ids = set()
        self._unnamed: Call | None = None
        """The last call, if its record had no id."""

    def forget(self, archive: Archive) -> None:
        self._earlier = archive.shelve(self._earlier)

    def request(self, kind: str, record: Record, place: str) -> None:
        arguments = (
            outcomes.parsed(record.get("arguments")) or record.get("input") or record.get("action")
        )
        name = text(record.get("name")) or REQUESTS[kind]
        call = self._begin(text(record.get("call_id")), name, arguments, place)
        self._earlier.update(self._inner)
        self._earlier.discard(call.id)
        self._inner.clear()
        if name == "request_user_input":
            self._thread.ask_questions(call)

    def output(self, record: Record, place: str) -> None:
        call_id, output = text(record.get("call_id")), record.get("output")
        call = self._thread.call(call_id) if call_id else self._unnamed
        if call is None and call_id:
            call = self._thread.unrequested(self._key(call_id, place), call_id)
        if not (call and call.is_open):
            return
        verdict = self._verdicts.pop(call, None)
        if "tools" in record:  # a search for tools, which has a status in place of an output
            verdict, output = outcomes.of_item(record), _names(record["tools"])
        asked_after = next(
            (key for key in self._running if key[1] == str(dig(call.arguments, key[0]))), None
        )
        running = outcomes.still_running(text(output))
        outcome = outcomes.of_output(call.name, output, verdict)
        if outcome.is_done and _may_be_secret(call, outcome.data["result"]):
            outcome = Outcome.completed(MASK)
        if running and not (verdict or call.name in ("write_stdin", "wait")):
            self._running[running] = call
            return
        if call.name in ("exec", "wait") and not self._itemises:
            outcome = outcomes.of_script(outcome)
        if not (verdict or outcome.is_done) and mark(call.name, call.arguments) in _UNPRINTED:
            self._thread.teller.strike(call.key)
        # An error with no output is the asking's own, and says nothing of what was asked after.
        if asked_after and not running and outcome.data.get("result"):
            self._end(self._running.pop(asked_after), outcome)
        self._end(call, outcome, is_sure=bool(verdict) or not outcome.is_done)

    def hosted(self, kind: str, record: Record, place: str) -> None:
        call_id, name = text(record.get("id")), HOSTED[kind]
        announced = (call for call in self._verdicts if call.name == name)
        call = self._thread.call(call_id) if call_id else next(announced, None)
        if not (call and call.is_open):
            call = self._begin(call_id, name, arguments_of(record), place)
        verdict = self._verdicts.pop(call, None)
        if outcome := outcomes.of_item(record) or verdict:
            self._end(call, outcome)

    def item(self, kind: str, item: Record, place: str) -> None:
        call_id, verdict = text(item.get("call_id") or item.get("id")), outcomes.of_item(item)
        if not (call_id and verdict) or item.get("source") == "unified_exec_interaction":
            return
        if (call := self._thread.call(call_id)) and (call.is_open or call_id not in self._earlier):
            is_awaited = call not in self._running.values()
            if not verdict.is_done:
                self._thread.correct(
                    call_id, lambda end: outcomes.of_output(ITEMS[kind], end.get("result"), verdict)
                )
        elif self._unnamed and self._unnamed.name == ITEMS[kind]:  # a search, told of twice
            self._unnamed = None
            return
        else:  # made by a script, the person or the API
            about = item["invocation"] if isinstance(item.get("invocation"), dict) else item
            name = text(about.get("tool") or item.get("kind")) or ITEMS[kind]
            call = self._begin(call_id, name, about.get("arguments") or arguments_of(item), place)
            self._earlier.discard(call_id)
            self._inner.add(call_id)
            self._itemises |= name == "exec_command"
            is_awaited = name in HOSTED.values() and not call_id.startswith("exec-")
        if is_awaited and call.is_open and self._thread.run:
            self._verdicts[call] = verdict
        else:
            self._end(call, verdict)

    def settle(self) -> None:
        """The turn is over, so the outputs that have not come never will."""
        for call, verdict in self._verdicts.items():
            self._end(call, verdict)
        self._verdicts.clear()

    def _begin(self, call_id: str, name: str, arguments: object, place: str) -> Call:
        key = self._key(call_id, place)
        call = self._thread.request(key, call_id or place, name, arguments, mark(name, arguments))
        self._unnamed = None if call_id else call
        return call

    def _key(self, call_id: str, place: str) -> str:
        is_plain = self.may_be_copies and RANDOM_ID.search(call_id)
        return call_id if is_plain else self._thread.shared.key(call_id, place)

    def _end(self, call: Call, outcome: Outcome, *, is_sure: bool = True) -> None:
        if call.is_open:
            if call.name == PLANNING.tool and outcome.is_done:
                outcome = with_plan(outcome, PLANNING.steps(call.arguments))
            self._thread.end_call(call, outcome, is_sure=is_sure)
        if self._running:
            self._running = {key: other for key, other in self._running.items() if other.is_open}


def mark(name: str, arguments: object) -> Mark:
    """A stream has ids of its own, and puts a command in its shell's quotes."""
    command = type(arguments) is dict and (arguments.get("cmd") or arguments.get("command"))
    if isinstance(command, list):
        command = " ".join(map(text, command))
    if not (command and isinstance(command, str)):
        return hash(name.rpartition("__")[2])
    if shell := _SHELL.match(command):
        command = command[shell.end() :]
    if "patch" in command and PATCH_COMMAND.match(command.lstrip("'\"")):  # printed as a change
        return hash("apply_patch")
    return hash(command.encode(errors="replace").translate(None, b"'\"\\"))


def _may_be_secret(call: Call, said: str) -> bool:
    """Answers are, if any question says so, or if their questions were not read."""
    if questions := objects(dig(call.arguments, "questions")):
        return any(question.get("isSecret") or question.get("is_secret") for question in questions)
    return call.name in ("tool", "request_user_input") and said.startswith('{"answers"')


def arguments_of(record: Record) -> Record:
    action = record["action"] if isinstance(record.get("action"), dict) else {}
    return action or {key: record[key] for key in _ARGUMENTS if record.get(key)}


def _names(tools: object) -> str:
    return "\n".join(text(dig(tool, "name")) for tool in tools) if isinstance(tools, list) else ""
