"""Small transcripts in the two agents' formats."""

import json
import os
import time

from aep_tui.formats.translator import Translator
from aep_tui.protocol.event import format_time
from aep_tui.protocol.faults import faults
from support.events import jsonl


class ClaudeTranscript:
    def __init__(self, session="s1", ago=100):
        self._began = time.time() - ago
        self.session, self.records, self._message = session, [], ""

    def prompt(self, words):
        self._add("user", {"content": words})

    def use(self, call_id, name, arguments, output_tokens=1, same_message=False):
        block = {"type": "tool_use", "id": call_id, "name": name, "input": arguments}
        self._assistant(block, output_tokens, "tool_use", same_message)

    def reply(self, words, output_tokens=1):
        self._assistant({"type": "text", "text": words}, output_tokens, "end_turn", False)

    def result(self, call_id, words, is_error=False):
        block = {"type": "tool_result", "tool_use_id": call_id, "content": words}
        self._add("user", {"content": [block | {"is_error": is_error}]})

    def _assistant(self, block, output_tokens, stop_reason, same_message):
        self._message = self._message if same_message else f"msg{len(self.records)}"
        usage = {"input_tokens": 10, "cache_read_input_tokens": 100, "output_tokens": output_tokens}
        message = {"id": self._message, "content": [block], "usage": usage}
        self._add("assistant", message | {"stop_reason": stop_reason})

    def _add(self, kind, message):
        place = {"sessionId": self.session, "uuid": f"00000000-uuid-{len(self.records):04}"}
        when = format_time(self._began + len(self.records))
        self.records.append({"type": kind, **place, "timestamp": when, "message": message})


def rollout(thread, turn, **meta):
    usage = {"input_tokens": 100, "output_tokens": 7}
    count = {
        "type": "token_count",
        "info": {"total_token_usage": usage | {"of": turn}, "last_token_usage": usage},
    }
    call = {"call_id": f"call-{turn}"}
    lines = [
        ("session_meta", {"id": thread, "cli_version": "0.130.0", **meta}),
        ("event_msg", {"type": "task_started", "turn_id": turn}),
        ("event_msg", {"type": "user_message", "message": "Run it"}),
        (
            "response_item",
            call
            | {"type": "function_call", "name": "shell", "arguments": json.dumps({"cmd": "false"})},
        ),
        (
            "response_item",
            call | {"type": "function_call_output", "output": "Exit code: 1\nOutput:\n"},
        ),
        ("event_msg", count),
        ("event_msg", count),
        ("event_msg", {"type": "task_complete", "turn_id": turn}),
    ]
    return [
        {"timestamp": format_time(1.7e9 + n), "type": kind, "payload": payload}
        for n, (kind, payload) in enumerate(lines)
    ]


def codex_turn(*payloads, thread="t", turn="u", **ending):
    """A rollout of one turn. Each payload is a line's type and its content."""
    lines = [
        ("session_meta", {"id": thread}),
        ("event_msg", {"type": "task_started", "turn_id": turn}),
        ("event_msg", {"type": "user_message", "message": "Run it"}),
        *payloads,
        ("event_msg", {"type": "task_complete", "turn_id": turn, **ending}),
    ]
    return [
        {"timestamp": format_time(1.7e9 + n), "type": kind, "payload": payload}
        for n, (kind, payload) in enumerate(lines)
    ]


def faults_in_translating(records):
    translate = Translator()
    events = [event for record in records for event in translate(record) or ()]
    return [fault for event in events for fault in faults(event)]


def conversation(name, words="Go", tokens=1):
    transcript = ClaudeTranscript(name)
    transcript.prompt(words)
    transcript.use("t", "Bash", {"command": "ls"}, tokens)
    transcript.result("t", "mugs")
    return [record | {"uuid": f"{name}-{record['uuid']}"} for record in transcript.records]


def write(folder, name, records, age=0):
    (path := folder / f"{name}.jsonl").write_bytes(jsonl(records))
    os.utime(path, (time.time() - age,) * 2)
    return path
