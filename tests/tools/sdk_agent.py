"""A control-capable AEP agent built only on the official SDK.

It asks for one permission, waits for the answer, finishes its session and
prints one JSON line: ``{"session": ..., "request": ..., "answers": [...]}``.
``answers`` holds one entry per distinct command the SDK executed, so a retry
that reuses its id appears once and a second command appears twice. It accepts
instructions while it waits, delivers them once it has been answered, and lists
their words under ``instructions``.

Exit status: 0 answered, 1 not answered in time, 2 usage or connection error.
"""

from __future__ import annotations

import argparse
import json
import queue
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

from aep_sdk.control import ControlTarget, Duplex, open_duplex
from aep_sdk.emit import Emitter, ulid

Message = dict[str, Any]

AGENT = "sdk-agent"
HOST = "sdk-host"
RESPOND = "control.attention.respond"
INSTRUCT = f"x.{AGENT}.control.instruct"
RUN = "r1"
TOOL = {"name": "Bash", "call_id": "call-1"}
OPTIONS = [{"id": "allow", "label": "Allow"}, {"id": "deny", "label": "Deny"}]
CONNECT_SECONDS = 5
HELLO = {
    "type": "hello",
    "versions": ["0.1"],
    "role": "emitter",
    "identity": {"agent": AGENT, "instance": HOST},
    "capabilities": {
        "emits": ["session", "run", "tool", "attention"],
        "control": {"accepts": [RESPOND, INSTRUCT], "ack_window_ms": 10_000},
    },
}


class Inbox:
    """Adds a deadline to the SDK's blocking ``recv_json``."""

    def __init__(self, duplex: Duplex) -> None:
        self._queue: queue.Queue[Message | None] = queue.Queue()
        threading.Thread(target=self._pump, args=(duplex,), daemon=True).start()

    def _pump(self, duplex: Duplex) -> None:
        while (message := duplex.recv_json()) is not None:
            self._queue.put(message)
        self._queue.put(None)

    def within(self, seconds: float) -> Iterator[Message]:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            try:
                message = self._queue.get(timeout=left)
            except queue.Empty:
                return
            if message is None:
                raise ConnectionError("the endpoint closed the connection")
            if message.get("type") == "error":
                raise ConnectionError(f"the endpoint sent {json.dumps(message)}")
            yield message


def play(duplex: Duplex, args: argparse.Namespace) -> int:
    """Run the whole session on an open connection; return the exit status."""
    inbox = Inbox(duplex)
    duplex.send_json(HELLO)
    if next(inbox.within(CONNECT_SECONDS), {}).get("type") != "hello":
        raise ConnectionError("the endpoint did not answer hello")

    session = Emitter(AGENT, HOST, duplex.send_json).session(args.session)
    target = ControlTarget(session, accepts=[RESPOND, INSTRUCT])
    executed: list[Message] = []

    def serve(seconds: float) -> Iterator[Message]:
        """Let the SDK acknowledge commands; yield each one it executes."""
        for message in inbox.within(seconds):
            is_event = "." in str(message.get("type"))
            if is_event and target.handle(message, executed.append):
                yield message

    session.emit("session.started", {"client": {"name": AGENT}})
    session.emit("run.started", {"trigger": "user"}, run=RUN)
    call = session.emit("tool.requested", {"tool": TOOL}, run=RUN)
    request = session.emit(
        "attention.requested",
        {
            "kind": "permission",
            "prompt": args.prompt,
            "options": OPTIONS,
            "respond_via": ["control"],
        },
        run=RUN,
        cause=call["id"],
        severity="notice",
        capture="redacted",
    )["id"]

    command = next((c for c in serve(args.wait) if c.get("subject") == request), None)
    if command is None:
        answer = {}
        timeout = {"after_ms": round(args.wait * 1000)}
        session.emit("attention.timeout", timeout, run=RUN, subject=request)
    else:
        answer = answer_of(command)
        answered = session.emit(
            "attention.answered",
            {"answer": answer, "by": command["agent"], "via": "control"},
            run=RUN,
            subject=request,
            cause=command["id"],
            capture="redacted",
        )
        session.emit(
            "attention.resolved",
            {"resolution": "answered"},
            run=RUN,
            subject=request,
            cause=answered["id"],
        )
        for _ in serve(args.linger):
            pass

    instructions = [c for c in executed if c["type"] == INSTRUCT]
    for instruction in instructions:
        session.emit(f"x.{AGENT}.instruction.delivered", {"queued_ms": 0}, cause=instruction["id"])

    status = "success" if answer.get("option") == "allow" else "skipped"
    result = {"tool": TOOL, "status": status}
    session.emit("tool.completed", result, run=RUN, cause=call["id"])
    session.emit("run.finished", run=RUN)
    session.emit("session.ended", {"reason": "normal", "runs": 1})

    answers = [
        {"command": c["id"], "subject": c.get("subject"), "answer": answer_of(c)}
        for c in executed
        if c["type"] == RESPOND
    ]
    words = [c["data"]["text"] for c in instructions]
    print(
        json.dumps(
            {"session": args.session, "request": request, "answers": answers, "instructions": words}
        )
    )
    return 1 if command is None else 0


def answer_of(command: Message) -> Message:
    answer: Message = command.get("data", {}).get("answer", {})
    return answer


def main() -> int:
    parser = argparse.ArgumentParser(description="Ask one permission over AEP.")
    parser.add_argument("url", help="the endpoint's base URL, without /socket")
    parser.add_argument("token", help="bearer token")
    parser.add_argument("--prompt", default="Allow Bash?")
    parser.add_argument("--session", default=f"s_{ulid()}")
    parser.add_argument("--wait", type=float, default=30.0, help="seconds to wait for the answer")
    parser.add_argument(
        "--linger", type=float, default=0.3, help="seconds to collect further answers"
    )
    args = parser.parse_args()
    try:
        duplex = open_duplex(args.url, token=args.token, connect_timeout_ms=CONNECT_SECONDS * 1000)
        try:
            return play(duplex, args)
        finally:
            duplex.close()
    except OSError as error:  # includes the SDK's TransportError
        print(f"sdk_agent: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
