"""An agent that asks before it acts. Events go to stdout, and commands come on stdin.

aep-tui --exec "python -m aep_tui.samples.agent" --reply-to source
"""

import itertools
import json
import sys
import uuid
from datetime import UTC, datetime

SESSION = f"s_{uuid.uuid4().hex[:8]}"
WHO = {"source": f"aep://localhost/agent/tidy/session/{SESSION}", "agent": "tidy"}
seq = itertools.count()


def emit(type: str, data: object, **envelope: object) -> str:
    when = {"id": str(uuid.uuid4()), "time": datetime.now(UTC).isoformat()}
    where = {"session": SESSION, "seq": next(seq), "capture": "full", **envelope}
    print(
        json.dumps({"aep": "0.1", "type": type, **when, **WHO, **where, "data": data}), flush=True
    )
    return when["id"]


emit("session.started", {"label": "tidy the workspace"})
emit("run.started", {"prompt": "remove old logs"}, run="1")
tool = {"name": "shell", "call_id": "c1"}
call = emit("tool.requested", {"tool": tool, "args": {"command": "rm logs/*.old"}}, run="1")
options = [{"id": "allow", "label": "Allow"}, {"id": "deny", "label": "Deny"}]
question = {"kind": "permission", "prompt": "Remove 3 old logs?", "options": options}
request = emit("attention.requested", question, run="1", cause=call, severity="notice")

# Match on `subject`: a command for any other request is not an answer to this one.
command = next(c for c in map(json.loads, sys.stdin) if c.get("subject") == request)
emit("control.accepted", {}, cause=command["id"])
emit("attention.answered", command["data"], subject=request, cause=command["id"])
emit("attention.resolved", {"resolution": "answered"}, subject=request)
if command["data"]["answer"].get("option") == "allow":
    emit("tool.completed", {"tool": tool, "result": "pretended to"}, run="1", cause=call)
else:
    emit("tool.denied", {"tool": tool, "by": "user_setting"}, run="1", cause=call)
emit("run.finished", {}, run="1")
emit("session.ended", {"reason": "normal"})
