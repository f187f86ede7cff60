"""The commands that need no screen, the config, and the installed package."""

import asyncio
import json
import os
import random
import re
import subprocess
import sys
import zipfile
from pathlib import Path
from shutil import copytree, ignore_patterns

import pytest
from support.events import EVERY_FIELD, Agent, jsonl, totals
from support.running import cli, on_screen, picked, summary, wait_until
from support.shared import AEP_TUI, CONFORMANCE, ROOT, run_tool
from support.strategies import HOSTILE
from support.terminal import Terminal

from aep_tui.cli.watch import parse_keep
from aep_tui.config import Config
from aep_tui.feeds.files.feed import Files
from aep_tui.feeds.intake import Intake
from aep_tui.feeds.sockets import Socket
from aep_tui.model.store import Store
from aep_tui.ui.keymap import Keymap
from aep_tui.ui.views.view import registered_views

INCIDENT = ROOT / "samples/incident.jsonl"


def test_the_golden_file_has_its_published_totals_and_no_faults(shared):
    expected = {
        "events": 64,
        "duplicates": 0,
        "skipped": 0,
        "sessions": 12,
        "faults": [],
        "runs": {"open": 6, "finished": 4, "failed": 1, "cancelled": 1},
        "tools": {"open": 0, "completed": 2, "failed": 1, "denied": 1},
        "attention": {"pending": 0, "answered": 0, "resolved": 2, "timeout": 1},
    }
    assert picked(summary("--strict", CONFORMANCE / "golden.jsonl"), expected) == expected


@pytest.mark.parametrize("shape", ["fleet", "wide", "long", "fat"])
def test_generated_fleets_have_their_true_totals_even_shuffled_and_duplicated(shape):
    events = 3000 if shape == "fat" else 12_000
    run_tool("make_fleet.py", "fleet.jsonl", "--events", events, "--shape", shape, "--seed", 5)
    truth = json.loads(Path("fleet.jsonl.truth.json").read_text())
    assert picked(summary("fleet.jsonl"), truth) == truth
    lines, chance = Path("fleet.jsonl").read_bytes().splitlines(keepends=True), random.Random(5)
    lines += chance.sample(lines, 500)
    chance.shuffle(lines)
    truth["duplicates"] = 500
    assert picked(summary(input=b"".join(lines)), truth) == truth


def test_a_generated_history_has_its_true_tokens(shared, home):
    originals = sorted(shared.glob("transcripts/claude-code/*.jsonl"))
    run_tool("make_history.py", home, "--megabytes", 3, *originals)
    truth = json.loads((home / "truth.json").read_text())
    assert picked(summary(home / ".claude/projects"), truth) == truth


@pytest.fixture(scope="module")
def hard_files(tmp_path_factory):
    run_tool("make_hard_files.py", folder := tmp_path_factory.mktemp("hard"), 3)
    expected = json.loads((folder / "expected.json").read_text())
    assert len(expected) == 19
    return {folder / name: totals for name, totals in expected.items()}


def test_every_hard_form_from_a_file_and_from_stdin(hard_files):
    for path, expected in hard_files.items():
        assert picked(summary(path), expected) == expected, path.name
        assert picked(summary(input=path.read_bytes()), expected) == expected, path.name


async def test_every_hard_form_from_a_socket_and_on_the_screen(hard_files, sockets):
    for path, expected in hard_files.items():

        def serve(_, writer, path=path):
            writer.write(path.read_bytes())
            writer.close()

        async with await asyncio.start_unix_server(serve, sockets / "s"):
            await (intake := Intake(Store(), [Socket(f"unix://{sockets}/s")])).run(follow=False)
        assert picked(totals(intake.store), expected) == expected, path.name
        async with on_screen(Files([str(path)])) as person:
            await person.press("e", "enter")
            await person.sees("600 events")
            await person.sees("✗ failed")


def test_summary_says_who_is_waiting_and_strict_fails_on_a_fault():
    agent = Agent()
    data = jsonl(
        [agent.emit("session.started"), agent.ask("Deploy?"), agent.emit("progress.status", seq=7)]
    )
    done = cli("summary", input=data)
    assert done.returncode == 0
    assert "main-1  bot on host-a, main\n    permission: Deploy? [allow/deny]" in done.out
    done = cli("summary", "--strict", input=data)
    assert (done.returncode, "a gap: seq 2 to 6" in done.out) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["nowhere.jsonl"], 1, "Cannot read nowhere.jsonl: No such file or directory."),
        (["summary", "ftp://x"], 1, "ftp:// is not a source"),
        (["summary", "http://127.0.0.1:1"], 1, "connection refused"),
        (["summary", "utf16.jsonl"], 1, "No events were found. What was read is UTF-16"),
        (["tail", "--no-follow", "utf16.jsonl"], 1, "iconv"),
        (["tail", INCIDENT, "--filter", "colour:red"], 2, '"colour" is not a key'),
        (["--keep", "lots", INCIDENT], 2, "--keep takes"),
        (["summary", "--since", "ages"], 2, "--since takes"),
        (["replay", INCIDENT], 1, "needs a terminal"),
        (["replay", INCIDENT, "--speed", "5000"], 2, "--speed goes"),
        (["--record", INCIDENT, INCIDENT], 2, "cannot be both"),
    ],
)
def test_a_mistake_gets_one_sentence(arguments, status, words):
    Path("utf16.jsonl").write_text(INCIDENT.read_text(), encoding="utf-16")
    done = cli(*arguments)
    assert (done.returncode, words in done.err, done.err.count("\n")) == (status, True, 1)


def test_the_samples_folder_and_the_manuals_config_and_theme_are_valid(config):
    manual = (ROOT / "docs/configuration.md").read_text()
    settings, theme = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)
    config.write_text(settings)
    (config.parent / "themes/mine.toml").write_text(theme)
    assert summary("--strict", ROOT / "samples")["faults"] == []
    with Terminal(AEP_TUI, INCIDENT, "--theme", "mine", "--filter", "@broken") as terminal:
        terminal.wait_for("(?s)rows shown.*Ctrl.S search")


def test_the_manual_lists_every_key():
    manual = (ROOT / "docs/keys-and-filters.md").read_text()
    keymap = Keymap(Config(Path()), [view.action for view in registered_views()], can_send=True)
    assert [a.id for a in keymap.actions.values() if f"| {a.description} |" not in manual] == []


def test_keep_takes_events_and_sizes():
    keep = parse_keep(("500k", "4GiB"))
    assert (keep.events, keep.size, parse_keep(("200,000",)).events) == (
        500_000,
        4 * 2**30,
        200_000,
    )


def test_tail_prints_plain_lines_or_the_original_bytes_without_duplicates():
    done = cli("tail", "--no-follow", "--filter", "state:failed tool:Bash", INCIDENT)
    assert done.out.endswith(" claude-code s_269e 2 tool.failed Bash AssertionError: 401 != 200\n")
    assert done.out.count("\n") == 1
    assert cli("tail", "--json", input=INCIDENT.read_bytes() * 2).stdout == INCIDENT.read_bytes()
    assert cli(input=INCIDENT.read_bytes()).out == cli("tail", "--no-follow", INCIDENT).out


@pytest.mark.parametrize(
    "command", [["tail"], ["summary"], ["summary", "--strict"], ["summary", "--json"]]
)
def test_plain_output_keeps_event_text_as_text(command):
    agent = Agent(HOSTILE, HOSTILE, HOSTILE)
    out = cli(*command, input=jsonl([agent.ask(HOSTILE, options=[{"id": HOSTILE}])])).out
    assert "gnp.exe" in out
    assert all(character.isprintable() or character == "\n" for character in out)


def test_tail_follows_and_ends_quietly_when_its_reader_does():
    Path("log.jsonl").write_bytes(line := jsonl([(agent := Agent()).call()]))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([AEP_TUI, "tail", "--json", "log.jsonl"], **pipes) as tail:
        assert tail.stdout.readline() == line
        tail.stdout.close()
        Path("log.jsonl").write_bytes(line + jsonl([agent.end()]))
        assert (tail.wait(10), tail.stderr.read()) == (0, b"")


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["main-0"], 2),
        (["main-0", "--option", "maybe"], 2),
        (["main-0", "--text", "allow"], 2),
        (["main-1", "--values", '{"name": "x", "size": 99}'], 2),
        (["main-1", "--values", '{"name": "x", "fast": "yes"}'], 2),
        (["main-1", "--values", "[]"], 2),
        (["main-2", "--option", "allow"], 3),
        (["unknown", "--option", "allow"], 3),
    ],
)
def test_respond_keeps_to_the_same_rules_as_the_screen(arguments, status):
    agent = Agent()
    agent.ask()
    agent.ask(options=None, fields=EVERY_FIELD)
    agent.follow("timeout", agent.ask())
    Path("log.jsonl").write_bytes(jsonl(agent.events))
    assert cli("respond", "log.jsonl", *arguments, "--reply-to", "replies").returncode == status
    assert not Path("replies").exists()


def test_respond_through_a_reply_file():
    Path("log.jsonl").write_bytes(jsonl([(agent := Agent()).ask()]))
    with subprocess.Popen(
        [AEP_TUI, "respond", "log.jsonl", "main-0", "--option", "deny", "--reply-to", "replies"],
        stdout=subprocess.PIPE,
    ) as script:
        command = json.loads(
            wait_until(lambda: Path("replies").exists() and Path("replies").read_text())
        )
        with Path("log.jsonl").open("ab") as log:
            log.write(jsonl([agent.accept(command)]))
        assert (script.wait(10), script.stdout.read()) == (0, b"accepted\n")


@pytest.fixture
def config(home):
    (folder := home / ".config/aep-tui/themes").mkdir(parents=True)
    return folder.parent / "config.toml"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('them = "dark"', "them is not a setting; try theme"),
        ("theme = 3", "theme must be text"),
        ('theme = "mauve"', "There is no theme mauve"),
        ('theme = "broken"', "colors.failed must be like"),
        ('[keys]\nserch = "s"', "keys.serch is not a setting; try search"),
        ('[keys]\nsearch = "q"', "keys.search takes q, which is the key for quit"),
        ('[keys]\nsearch = "banana"', "keys.search names no key"),
        ('[filters]\nbad = "x:y"', "filters.bad"),
        ('[sources.a]\ntoken = "hush"', "sources.a.address is missing"),
        ("theme = ", "line 1"),
    ],
)
def test_a_mistake_in_the_config_is_named_with_its_key(config, text, words):
    config.write_text(text + "\n")
    (config.parent / "themes/broken.toml").write_text('[colors]\nfailed = "bloody"')
    with Terminal(AEP_TUI, INCIDENT, size=(300, 10)) as terminal:
        terminal.wait_for(f"aep-tui: .*{words}")
        assert terminal.process.wait(5) == 1


def test_a_config_gives_a_theme_keys_named_sources_and_saved_filters(config):
    (config.parent / "themes/mine.toml").write_text('dark = false\n[colors]\nfailed = "#123456"')
    config.write_text(
        f'\ufefftheme = "mine"\r\n[keys]\nnext_failure = "!"\n[filters]\nbad = "state:failed"\n'
        f'[sources]\nyesterday = "{INCIDENT}"\n'
    )
    with Terminal(
        AEP_TUI, "yesterday", "--filter", "@bad", env={"COLORTERM": "truecolor"}
    ) as terminal:
        terminal.wait_for("(?s)filter state:failed.*! next failure")
        terminal.type("!")
        terminal.wait_for("▌ +✗ Bash")
    assert b"38;2;18;52;86" in terminal.output


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("aep-tui su", "summary"),
        ("aep-tui --rep", "--reply-to"),
        ("aep-tui tail --no", "--no-follow"),
        ("aep-tui se", "sessions"),
        ("aep-tui status --si", "--since"),
    ],
)
def test_shell_completion(words, offered):
    script = cli("completion", "bash").out
    ask = f"COMP_WORDS=({words}); COMP_CWORD={words.count(' ')}; _aep_tui_completion {AEP_TUI}"
    done = subprocess.run(
        ["bash", "-c", f"{script}\n{ask}\necho $COMPREPLY"], capture_output=True, text=True
    )
    assert done.stdout == offered + "\n"


def test_only_the_ui_imports_textual():
    program = (
        "import importlib, pkgutil, sys, aep_tui\n"
        "for m in pkgutil.walk_packages(aep_tui.__path__, 'aep_tui.'):\n"
        "    if m.name.split('.')[1] not in ('ui', 'samples'): importlib.import_module(m.name)\n"
        "print('aep_tui.query.tree.outline' in sys.modules, 'textual' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program]) == b"True False\n"


def test_the_wheel_works_from_any_folder_with_its_themes_and_samples(tmp_path):
    source = copytree(
        ROOT, tmp_path / "source", ignore=ignore_patterns(".*", "build", "*.egg-info", "tests")
    )
    build = "from setuptools.build_meta import build_wheel; build_wheel('../dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    zipfile.ZipFile(next((tmp_path / "dist").iterdir())).extractall(site := tmp_path / "site")
    shipped = {path.relative_to(site) for path in site.glob("aep_tui/**/*.*")}
    assert shipped >= {path.relative_to(ROOT) for path in ROOT.glob("aep_tui/**/*.py")}
    # Without `site`, the editable install cannot stand in for anything that the wheel lacks.
    path = os.pathsep.join([str(site), *(entry for entry in sys.path if "site-packages" in entry)])
    command = sys.executable, "-S", "-m", "aep_tui", "demo", "--replay", "--theme", "light"
    with Terminal(*command, env={"PYTHONPATH": path}) as terminal:
        terminal.wait_for("paused at the start")
