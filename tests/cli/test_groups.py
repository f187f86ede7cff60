"""Groups, named commands and the default, from the config to the feeds."""

import asyncio
import json
import os
from pathlib import Path

import click
import pytest
from support.events import Agent, jsonl
from support.running import cli, sessions, summary, until, watching

from aep_tui import config
from aep_tui.cli import inputs as module
from aep_tui.cli.inputs import Inputs
from aep_tui.cli.root import root
from aep_tui.cli.status import status
from aep_tui.errors import UserError

FLEET = """
default = "fleet"
[sources]
socket = "unix:///nowhere"
web = { exec = "cat events" }
own = { address = "http://127.0.0.1:1", token = "its-own" }
bare = "http://127.0.0.1:2"
[groups]
fleet = ["local", "inner", "socket"]
inner = ["socket", "web"]
relay = ["bare"]
owned = ["http://127.0.0.1:1"]
broken = ["socket", "./events"]
"""


@pytest.fixture(autouse=True)
def configure(monkeypatch):
    monkeypatch.setenv("AEP_TUI_CONFIG", str((path := Path("config.toml")).absolute()))
    monkeypatch.setattr(module, "is_piped", lambda: False)
    path.write_text(FLEET)
    return path.write_text


def labels(inputs):
    return [feed.label for feed in inputs.feeds()]


def viewed(*sources, **options):
    (inputs := Inputs(sources, **options)).take_default()
    return inputs


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('groups = {a = ["b"], b = ["c"], c = ["b"]}', "groups.b holds itself: b > c > b"),
        ('sources.a = "x"\ngroups.a = ["local"]', "groups.a has the name of a source"),
        ('groups.local = ["./x"]', "has the name of this machine's usual places"),
        ('groups.a = ["locl"]', "no group or source; try local"),
        ('groups.a = ["-"]', "for a file, write ./-"),
        ('groups.a = "local"', "groups.a must be a list"),
        ("groups.a = []", "groups.a must be a list"),
        ('default = "flet"\ngroups.fleet = ["local"]', "names no group or source; try fleet"),
        ('default = "FLEET"\ngroups.fleet = ["local"]', "try fleet"),
        ('sources.a = {exec = "x", token = "y"}', "sources.a.token cannot go with exec"),
        ('sources.a = {address = "x", command = "y"}', "only for an ssh:// address"),
        ('sources.a.command = "y"', "use exec"),
    ],
)
def test_a_mistake_is_named(configure, text, words):
    configure(text)
    with pytest.raises(UserError) as raised:
        config.load()
    assert words in str(raised.value)


def test_the_default_is_only_for_a_viewer_that_is_given_nothing(monkeypatch):
    usual = labels(Inputs())
    assert labels(Inputs(("local",))) == usual
    Path("fleet").mkdir()
    Path("web").touch()
    assert labels(viewed()) == [*usual, "socket", "web"]
    assert [feed.name for feed in viewed("fleet").feeds()] == ["fleet"]  # typed, so the folder
    assert labels(viewed(commands=("true",))) == ["true"]
    assert len(labels(viewed(listen="unix://here"))) == 1
    monkeypatch.setattr(module, "is_piped", lambda: True)
    assert labels(viewed()) == ["stdin"]


def test_the_index_serves_the_local_part_of_a_group():
    feeds = (inputs := viewed()).feeds()
    assert inputs.to_index(feeds) == (feeds[1:-2], feeds[:1])


def test_a_source_called_local_keeps_its_meaning(configure):
    configure('sources.local = "unix:///nowhere"')
    assert [feed.name for feed in Inputs(("local",)).feeds()] == ["unix:///nowhere"]


@pytest.mark.parametrize(
    ("typed", "tokens"),
    [
        (["bare"], ["loose"]),
        (["bare", "inner"], ["loose", None]),
        (["relay"], [None]),
        (["owned"], ["its-own"]),
        (["owned", "bare"], ["its-own", None]),
    ],
)
def test_a_token_goes_only_to_its_own_source(monkeypatch, typed, tokens):
    given = []
    monkeypatch.setenv("AEP_TOKEN", "loose")
    monkeypatch.setattr(module, "feeds_for", lambda sources, **_: given.extend(sources) or [])
    Inputs(tuple(typed)).feeds()
    assert [source.token for source in given] == tokens


def test_a_token_file_is_refused_for_a_source_that_was_not_typed(configure):
    configure(FLEET.replace('"fleet"', '"bare"', 1))
    with pytest.raises(UserError, match="give each its own"):
        viewed(token_file="token").feeds()


def test_labels_show_for_a_fifo_and_among_many_files(configure):
    os.mkfifo("fifo")
    for name in (names := list("abcdefgh")):
        Path(name).touch()
    configure('sources = {pipe = "fifo", first = "a"}')
    assert {"pipe", "first"} < set(labels(Inputs(("pipe", *names))))


def test_summary_runs_a_command_once_and_status_tells_of_a_source_that_is_down():
    Path("events").write_bytes(jsonl([Agent().ask()]))
    assert summary("web")["events"] == 1
    done = cli("status", "broken")
    assert (done.out.endswith(" · 1 source down\n"), done.returncode) == (True, 0)
    assert "unix:///nowhere" in done.err


def test_local_beside_another_source_lists_the_sessions_of_both(home):
    (logs := home / ".aep/logs").mkdir(parents=True)
    (logs / "a.jsonl").write_bytes(jsonl([Agent("here").ask()]))
    Path("events").write_bytes(jsonl([Agent("there", "host-b").ask()]))
    assert sessions("local", "web").keys() == {"here", "there"}


def test_names_are_completed_unless_a_file_could_be_meant(configure):
    def offered(start):
        items = status.params[0].shell_complete(click.Context(status), start)
        return [item.type if item.type == "file" else item.value for item in items]

    assert (offered("ow"), offered("lo"), offered("con")) == (["owned", "own"], ["local"], ["file"])
    configure("not toml")
    assert offered("ow") == ["file"]


def test_a_name_is_completed_as_the_first_word():
    assert [item.value for item in root.shell_complete(click.Context(root), "fl")] == ["fleet"]


def test_respond_takes_no_group():
    done = cli("respond", "inner", "request", "--option", "allow")
    assert (done.returncode, "several sources" in done.err) == (2, True)


async def test_a_member_that_cannot_start_costs_only_itself_and_can_be_retried(configure):
    configure("""
        sources.relay = { address = "http://127.0.0.1:1", token_env = "UNSET" }
        groups.all = ["./good", "./late", "relay", "http://me:secret@127.0.0.1:1?token=secret"]
    """)
    Path("good").write_bytes(jsonl([Agent("good").ask()]))
    async with watching(*Inputs(("all",)).feeds()) as intake:
        await until(lambda: [f.state for f in intake.feeds] == ["live", *["failed"] * 3])
        assert "UNSET is not set" in intake.feeds[2].detail
        assert intake.feeds[3].name == intake.feeds[3].label == "http://127.0.0.1:1"
        Path("late").write_bytes(jsonl([Agent("late", "host-b").ask()]))
        retrying = asyncio.create_task(intake.retry(intake.feeds[1]))
        await until(lambda: intake.feeds[1].state == "live")
        assert {session.name for session in intake.store.sessions} == {"good", "late"}
        retrying.cancel()


def test_summary_reads_a_command_that_never_ends_up_to_its_pause_and_says_so(configure):
    configure('sources.web.exec = "tail -n +1 -F events"')
    Path("events").write_bytes(jsonl([Agent().ask()]))
    done = cli("summary", "--json", "web")
    assert (json.loads(done.out)["events"], done.returncode) == (1, 0)
    assert "web was still running" in done.err


def test_an_empty_word_is_a_missing_file_and_an_unneeded_token_file_is_not_read():
    with pytest.raises(UserError, match="No such file"):
        Inputs(("",)).feeds()
    assert labels(Inputs(token_file="missing")) == labels(Inputs())


def test_a_member_of_a_group_cannot_be_the_recording(configure):
    configure('groups.all = ["./events"]')
    Path("events").touch()
    done = cli("all", "--record", "events")
    assert (done.returncode, "both a source and the recording" in done.err) == (2, True)
