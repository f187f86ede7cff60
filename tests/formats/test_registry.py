"""A format is one module, inside the package or outside it, and nothing else names it."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given
from support.events import Agent, jsonl, load, totals
from support.strategies import damaged
from support.transcripts import ClaudeTranscript, rollout

import aep_tui
from aep_tui.formats.claude_code.transcript import ClaudeCode
from aep_tui.formats.translator import Translator
from aep_tui.protocol import codec

PACKAGE = Path(aep_tui.__file__).parent
TOY = Path(__file__).with_name("toy_format.py")


@pytest.fixture
def toys(home):
    (home / ".toy").mkdir()
    records = [{"toy": "box", "at": time.time() + n, "tool": "Juggle"} for n in range(2)]
    (home / ".toy/box.jsonl").write_bytes(jsonl(records))
    return home / ".toy/box.jsonl"


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True)


def test_a_format_from_outside_is_read_and_named_in_the_help(toys):
    report = json.loads(python(TOY, "summary", "--json", "--strict", toys))
    assert (report["sessions"], report["tools"]["completed"]) == (1, 2)
    assert "Codex, Gemini CLI and Toy." in " ".join(python(TOY, "--help").split())


def test_no_agent_is_named_outside_its_format_and_the_demo():
    naming = {
        path.parent.relative_to(PACKAGE).as_posix()
        for path in PACKAGE.rglob("*.py")
        if re.search("claude|codex|gemini", path.read_text(), re.IGNORECASE)
    }
    assert naming == {"formats/claude_code", "formats/codex", "formats/gemini_cli", "feeds/demo"}


def test_no_convention_of_spans_is_named_outside_its_format():
    naming = {
        path.parent.name
        for path in PACKAGE.rglob("*.py")
        if re.search(r"(openinference|traceloop)\.span|ai\.toolCall", path.read_text())
    }
    assert naming == {"otlp"}


def conversation():
    transcript = ClaudeTranscript()
    transcript.prompt("Go")
    transcript.use("t", "Bash", {"command": "ls"})
    transcript.result("t", [{"type": "text", "text": "mugs"}, {"type": "image"}])
    transcript.reply("Done.")
    return transcript.records


def test_formats_may_alternate_in_one_stream():
    agent = Agent()
    streams = conversation(), rollout("a", "b")[1:5], [agent.emit("x.a.b.c") for _ in range(4)]
    mixed = totals([record for row in zip(*streams, strict=True) for record in row])
    assert mixed["events"] == sum(totals(stream)["events"] for stream in streams)
    assert (mixed["sessions"], mixed["skipped"]) == (3, 0)


def test_a_streams_format_is_looked_for_once(monkeypatch):
    asked, recognises = [], ClaudeCode.recognises
    monkeypatch.setattr(
        ClaudeCode, "recognises", lambda *given: asked.append(1) or recognises(*given)
    )
    assert (totals(conversation())["tools"]["completed"], len(asked)) == (1, 1)


def test_a_field_of_the_wrong_type_costs_only_that_field():
    records = conversation()
    records[1] |= {"cwd": 7, "attachment": [], "forkedFrom": "?"}
    records[1]["message"]["content"] += [3, {"type": "text", "text": {}}]
    records[1]["message"]["usage"]["iterations"] = "many"
    assert totals(records) == totals(conversation())


@given(damaged(conversation()))
def test_decoding_a_line_gives_the_events_that_parsing_it_does(records):
    translate, lines = Translator(), jsonl(records).splitlines()
    events = [event for line in lines for event in translate(codec.parse(line)) or ()]
    journal = load(records).journal
    assert [journal.line(index) for index in range(journal.end)] == [
        codec.encode(event) for event in events + translate.release()
    ]


def test_opencode_is_named_only_in_its_format_its_feed_and_where_those_are_chosen():
    paths = (path for path in PACKAGE.rglob("*.py") if path.parent.name != "opencode")
    naming = {path.name for path in paths if "opencode" in path.read_text().lower()}
    assert naming == {"sources.py", "emitters.py"}


def test_plain_events_load_no_format_and_every_layout_is_found_without_one(tmp_path):
    (path := tmp_path / "plain.jsonl").write_bytes(jsonl([Agent().emit("x.a.b.c")]))
    program = (
        "import sys; from aep_tui.cli.root import root; from aep_tui.formats import registry\n"
        "root(['summary', sys.argv[1]], standalone_mode=False)\n"
        "loaded, early = len(registry._FORMATS), set(registry.layouts())\n"
        "print(loaded, early == {f.side_files for f in registry.formats()} - {None})"
    )
    assert python("-c", program, path).splitlines()[-1] == "0 True"
