"""`aep-tui run`, with real commands."""

import json
import signal
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.events import Agent, jsonl
from support.running import cli, wait_until
from support.shared import AEP_TUI
from support.terminal import Terminal

from aep_tui.feeds.run.advice import advice
from aep_tui.feeds.run.environment import environment
from aep_tui.feeds.run.output import Output
from aep_tui.feeds.run.sorter import Sorter
from aep_tui.feeds.run.token import Censor, new_token
from aep_tui.formats import formats
from aep_tui.formats.shared import Shared
from aep_tui.protocol.commands import MASK

SDK_AGENT = Path(__file__).parents[1] / "tools/sdk_agent.py"
CUTS = st.lists(st.integers(0, 900), max_size=8)


def pieces(text, cuts):
    edges = sorted({0, len(text), *(cut % len(text) for cut in cuts)})
    return [*(text[a:b] for a, b in pairwise(edges)), b""]


def is_alive(pid):
    return Path(f"/proc/{pid}").exists()


@given(CUTS)
def test_events_and_output_are_parted_however_they_are_split(cuts):
    agent, printed = Agent(), []
    prints = [
        b"hello {\n",
        b'{"a": [1,\n',
        b'{"uses": {"aep": 1}}\n',
        b"{'a': 1}\n\xff\n",
        b'{"a": 2}',
    ]
    first, second, torn = (jsonl([agent.call()]) for _ in range(3))
    text = b"".join([*prints[:2], first, prints[2], torn[:40] + b"\n", second, *prints[3:]])
    sorter = Sorter(Shared(), printed.append)
    batches = [batch for chunk in pieces(text, cuts) for batch in sorter.take(chunk, not chunk)]
    assert b"".join(printed) == b"".join(prints)
    assert [line + b"\n" for batch in batches for line in batch.lines] == [first, second]
    assert [skip.line for batch in batches for skip in batch.skips] == [5]


def test_a_format_is_told_of_the_end_only_at_the_end(monkeypatch):
    told = []
    monkeypatch.setattr(formats()[0], "close", lambda _: told.append("the end"))
    list(Sorter(Shared(), told.append).take(b'{"a": 1}\nworking\n{"a": 2}\n', True))
    assert told == [b'{"a": 1}\n', b"working\n", b'{"a": 2}\n', "the end"]


@given(CUTS)
def test_the_token_is_masked_however_it_is_split(cuts):
    censor = Censor(token := new_token())
    text = f"Z{token} Zoo {token}{token[:9]}"
    shown = b"".join(map(censor.take, pieces(text.encode(), cuts)))
    assert shown.decode() == text.replace(token, MASK)


def test_output_is_bounded_and_safe():
    output = Output()
    output.write(b"y\n" * 30_000, False)
    for chunk in b"1%\r", b"2%\r\n\x1b[31mred\x1b[0m\x1b]0;title\x07\x08\n", b"x" * 10**5, b"x":
        output.write(chunk, True)
    lines = [line.text for line in output.since(0)]
    assert (output.end, len(lines)) == (30_003, 10_000)
    assert lines[-3:] == ["2%", "red\\x08", "x" * 8192 + "…"]
    output.write((b"x" * 8000 + b"\n") * 1000, False)
    assert len(output.since(0)) == 2**20 // 8000


def test_nothing_of_the_persons_own_collector_is_left():
    signals = ("", "TRACES_", "METRICS_", "LOGS_")
    names = [f"OTEL_EXPORTER_OTLP_{s}{n}" for s in signals for n in ("ENDPOINT", "HEADERS")]
    names += ["TRACELOOP_API_KEY", "TRACELOOP_METRICS_ENDPOINT", "OTEL_SDK_DISABLED", "AEP_TOKEN"]
    theirs = dict.fromkeys(names, "theirs") | {"OTEL_SERVICE_NAME": "shop", "NO_PROXY": "intranet"}
    ours = environment(theirs, 4000, "T")
    assert "theirs" not in ours.values()
    assert ours["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"] == "http://127.0.0.1:4000/v1/traces"
    assert (ours["OTEL_SERVICE_NAME"], ours["no_proxy"]) == ("shop", "intranet,127.0.0.1")


def test_advice_is_for_the_command():
    assert "npm install" in str(advice(["node", "agent.js"]))
    assert "pip install" in str(advice([".venv/bin/python3", "agent.py"]))
    for line in filter(None, (format.printed_by for format in formats())):
        assert advice(["/bin/" + line.split()[0], "hello"])[0][1] == [f"aep-tui run -- {line} …"]
        assert advice(line.split()) == []


def test_plain_lines_input_status_and_a_token_that_is_kept_nowhere():
    event = jsonl([Agent().call(args={"env": "TOKEN"})]).decode()
    Path("agent.py").write_text(f"""
import json, os, sys
from aep_sdk.emit import http_sink
token = os.environ["AEP_TOKEN"]
open("token", "w").write(token)
event = {event!r}.replace("TOKEN", token)
http_sink(os.environ["AEP_RELAY"], token)(json.loads(event))
print(len(sys.stdin.read()), os.environ["OTEL_EXPORTER_OTLP_HEADERS"])
print(event[:40])
print(token, file=sys.stderr)
sys.exit(3)
""")
    piped = jsonl([Agent("piped").call()]) * 2000
    done = cli("run", "--record", "kept", sys.executable, "agent.py", "--record", input=piped)
    assert done.returncode == 3
    assert done.out.splitlines()[1:] == [f"{len(piped)} Authorization=Bearer%20{MASK}"]
    assert "bot main r1 tool.requested Bash" in done.out
    assert "Skipped 1 line: <stdout>:2 is JSON that is cut short" in done.err
    assert MASK in (kept := Path("kept").read_text())
    assert Path("token").read_text() not in kept + done.out + done.err


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["echo hi"], 127, "aep-tui: echo hi: command not found.\n"),
        (["/etc/passwd"], 126, "not executable"),
        (["true"], 0, "No events came from true.\n  In Python"),
        (["sh", "-c", "kill -9 $$"], 137, "sh was ended by SIGKILL."),
    ],
)
def test_how_it_ends(words, status, said):
    done = cli("run", "--", *words)
    assert done.returncode == status
    assert said in done.err


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 7), (signal.SIGKILL, -9)])
def test_a_signal_is_passed_on_and_not_even_a_daemon_is_left(number, status):
    script = "trap 'exit 7' INT; (setsid sleep 60 & echo $!); sleep 60 & echo $! $$; wait"
    command = [AEP_TUI, "run", "sh", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as viewer:
        pids = (viewer.stdout.readline() + viewer.stdout.readline()).decode().split()
        assert sum(map(is_alive, pids)) == 3
        viewer.send_signal(number)
        assert viewer.wait(15) == status
    wait_until(lambda: not any(map(is_alive, pids)))


def test_a_request_is_answered_and_a_crash_outlasts_the_screen():
    ask = f'{sys.executable} {SDK_AGENT} "$AEP_RELAY" "$AEP_TOKEN" --linger 0 >answers'
    script = f"{ask}; (: </dev/tty) 2>&- || echo no terminal >&2; exit 4"
    with Terminal(AEP_TUI, "run", "sh", "-c", script) as terminal:
        terminal.wait_for("Allow Bash")
        terminal.type("a")
        terminal.wait_for("1-9 pick")
        terminal.type("1", "\r", gap=0.4)
        terminal.wait_for("no terminal(.|\n)*✗ sh exited with status 4")
        terminal.type("q")
        assert terminal.process.wait(15) == 4
        wait_until(
            lambda: terminal.output.endswith(b"terminal\r\naep-tui: sh exited with status 4.\r\n")
        )
    assert json.loads(Path("answers").read_text())["answers"][0]["answer"] == {"option": "allow"}


def test_quitting_ends_it_and_keeps_what_it_sends_as_it_goes():
    Path("last").write_bytes(last := jsonl([Agent().call()]))
    script = "trap 'cat last; exit 5' TERM; sleep 60 & echo $! >pid; echo up; wait"
    with Terminal(AEP_TUI, "run", "--record", "kept", "sh", "-c", script) as terminal:
        terminal.wait_for("O output")
        terminal.type("q")
        assert terminal.process.wait(15) == 5
    assert Path("kept").read_bytes() == last
    assert not is_alive(int(Path("pid").read_text()))


def test_an_exporter_that_was_refused_is_told_why_and_not_to_switch_tracing_on():
    Path("grpc_like.py").write_text(
        "import os, socket\n"
        "port = int(os.environ['AEP_RELAY'].rpartition(':')[2])\n"
        "with socket.create_connection(('127.0.0.1', port)) as line:\n"
        "    line.sendall(b'PRI * HTTP/2.0\\r\\n\\r\\nSM\\r\\n\\r\\n')\n"
        "    line.recv(1)\n"
    )
    advised = cli("run", sys.executable, "grpc_like.py").err.partition("No events came")[2]
    assert ("tried gRPC" in advised, "switch on" in advised) == (True, False)
