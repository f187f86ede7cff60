"""The conversation of a session with 50,000 records."""

import time
from statistics import median

from support.events import jsonl
from support.shared import AEP_TUI
from support.terminal import Terminal
from support.transcripts import ClaudeTranscript

from benchmarks import harness

REPLY = "Run {0} is **done**.\n\n- changed `a{0}.py`\n- kept the rest\n\n```python\nf({0})\n```"


def long_session(records=50_000):
    transcript = ClaudeTranscript(ago=2 * records)
    while (number := len(transcript.records)) < records:
        transcript.prompt(f"Task {number}")
        for call in range(number, number + 10):
            transcript.use(f"t{call}", "Bash", {"command": f"make part{call}"})
            transcript.result(f"t{call}", "built\n" * 100)
        transcript.reply(REPLY.format(number))
    harness.DATA.mkdir(exist_ok=True)
    (path := harness.DATA / "conversation.jsonl").write_bytes(jsonl(transcript.records))
    return path


def main():
    with Terminal(AEP_TUI, long_session()) as terminal:
        terminal.wait_for("LIVE", 60)
        harness.wait_until_idle(terminal)
        sent = terminal.write("c")
        time.sleep(0.3)  # so that emulating does not compete with the program
        opens = terminal.wait_for("• kept the rest") - sent
        pages = [harness.key_to_paint(terminal, harness.PAGE_UP) for _ in range(9)]
    figures = ("Open", opens), ("Page", median(pages))
    harness.print_table(["", "ms"], [(name, f"{1000 * seconds:.0f}") for name, seconds in figures])
