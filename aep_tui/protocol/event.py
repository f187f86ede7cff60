"""The event envelope (AEP-0001), with the few payload fields that the model needs.

Everything else stays in the journal's bytes and is parsed when somebody looks at it.
"""

import re
from datetime import datetime, timedelta
from typing import Any, Literal
from urllib.parse import unquote

from msgspec import Struct, field

_EPOCH = datetime(1970, 1, 1)

VERSION = "0.1"
EXTENSION_NAME = re.compile(r"[a-z0-9]{1,20}")
SEVERITIES = ("debug", "info", "notice", "warning", "error", "critical")
INPUT_TOKENS = "gen_ai.usage.input_tokens"
OUTPUT_TOKENS = "gen_ai.usage.output_tokens"
CACHE_READ_TOKENS = "gen_ai.usage.cache_read.input_tokens"
CACHE_WRITE_TOKENS = "gen_ai.usage.cache_creation.input_tokens"
MODEL = "gen_ai.request.model"
BRANCH = "vcs.ref.head.name"
REQUEST = "x.aep-tui.request"

RUN_ENDS = ("run.finished", "run.failed", "run.cancelled")
PRESUMED, CONTINUED = "presumed", "x.aep-tui.run.continued"
"""The `reason` of an end that a transcript only seems to show, and what takes such an end back."""
RESPOND = "control.attention.respond"
CANCEL = "control.cancel"
PAUSE = "control.pause"
RESUME = "control.resume"
INSTRUCT = "control.instruct"
DELIVERED = "instruction.delivered"
DROPPED = "instruction.dropped"
"""These three are verbs: each vendor has them under its own `x.VENDOR.`."""
NOT_CARRIED = "x.aep-tui.control.refused"
"""Our note that a relay would not pass a command on, which leaves no event of its own."""
SCRIPT_MARK = "/aep-tui-script/"
"""In the source of `aep-tui ask`."""
PROMPT_MARK = "/aep-tui-prompt/"
"""What sets apart the `source` of our own permission hook."""
CALL_FOUND = "x.aep-tui.call.found"
"""From that hook: `cause` is the request of the call that its prompt is about."""
USAGE_REPORTED = "x.aep-tui.usage.reported"
CONTEXT_MEASURED = "x.aep-tui.context.measured"
BRANCH_CHANGED = "x.aep-tui.branch.changed"
TITLED = "x.aep-tui.session.titled"
JOINED = "x.aep-tui.session.joined"
"""The session that `data.child` names has turned out to be a part of this one."""
ALLOWED_BY = "x.aep-tui.allowed_by"
"""In the end of a transcript's call: a person allowed it at the agent's own terminal."""
_FOREIGN = frozenset({RESPOND, CANCEL, PAUSE, RESUME, "attention.routed"})

# Breaks ties between events that share a position and a time: starts first, ends last.
_PHASES = {
    "session.started": -3,
    "run.started": -2,
    "tool.requested": -1,
    "attention.requested": -1,
    **dict.fromkeys(RUN_ENDS, 1),
    "session.ended": 2,
}

Record = dict[str, Any]
"""A JSON object as it was sent. Nothing about its contents can be assumed."""


class Tool(Struct, frozen=True, gc=False):
    name: str | None = None
    call_id: str | None = None


class Cost(Struct, frozen=True, gc=False):
    currency: str | None = None
    total: float | None = None
    prompt: float | None = None
    completion: float | None = None
    cache: float | None = None
    reasoning: float | None = None


class Relative(Struct, frozen=True, gc=False):
    """A parent or child session, named without its `source`."""

    session: str | None = None
    run: str | None = None
    agent: str | None = None


class Task(Struct, frozen=True, gc=False):
    id: str | None = None
    title: str | None = None
    number: int = 0
    """Its place in the plan, where a transcript's call has changed that. 0 once all is done."""
    of: int | None = None


class ModelRequest(Struct, frozen=True, gc=False):
    """What a transcript says of the request to a model that some tokens belong to."""

    size: int = 0
    """Its whole input, if that is not the event's."""
    window: int | None = None
    cache_write_1h: int = 0
    service: str = ""
    """Such as "fast", if it is not the usual one."""
    is_aside: bool = False
    """Whether it is an advisor's, and so says nothing of the session's model or context."""


class Data(Struct, frozen=True, gc=False):
    tool: Tool | None = None
    duration_ms: float | None = None
    input_tokens: int | None = field(default=None, name=INPUT_TOKENS)
    output_tokens: int | None = field(default=None, name=OUTPUT_TOKENS)
    cost: Cost | None = None
    parent: Relative | None = None
    child: Relative | None = None
    kind: str | None = None
    reason: str | None = None
    cwd: str | None = None
    status: str | int | None = None
    agent_type: str | None = None
    failed: bool | int | None = None
    cache_read_tokens: int | None = field(default=None, name=CACHE_READ_TOKENS)
    cache_write_tokens: int | None = field(default=None, name=CACHE_WRITE_TOKENS)
    model: str | None = field(default=None, name=MODEL)
    response_model: str | None = field(default=None, name="gen_ai.response.model")
    request: ModelRequest | None = field(default=None, name=REQUEST)
    branch: str | None = field(default=None, name=BRANCH)
    label: str | None = None
    task: Task | str | None = None


class Event(Struct, gc=False):
    aep: Literal["0.1"]
    id: str
    type: str
    time: str
    source: str
    agent: str
    session: str | None = None
    run: str | None = None
    step: str | None = None
    seq: int | None = None
    epoch: int = 0
    subject: str | None = None
    cause: str | None = None
    data: Data = Data()

    @property
    def timestamp(self) -> float | None:
        return parse_time(self.time)

    @property
    def tool_name(self) -> str:
        """At `capture: none` there is no payload, and only `subject` names the tool."""
        return (self.data.tool and self.data.tool.name) or self.subject or ""

    @property
    def order(self) -> tuple[int, int, float, int, str]:
        """Its place in its session: `(epoch, seq)`, then whatever makes that order total."""
        seq = -1 if self.seq is None else self.seq
        return self.epoch, seq, self.timestamp or 0, _PHASES.get(self.type, 0), self.id

    def follows(self, other: "Event") -> bool:
        """By `order`, whose time seldom needs parsing."""
        ours, theirs = self.seq, other.seq
        if ours is None or theirs is None or ours == theirs or self.epoch != other.epoch:
            return self.order > other.order
        return ours > theirs


def is_foreign(event_type: str) -> bool:
    """Whether events of this type name somebody else's session: commands, and routing notes."""
    return event_type in _FOREIGN or (
        event_type.startswith("x.") and event_type.split(".")[2:3] == ["control"]
    )


def verb_of(event_type: str) -> str:
    """A type without its vendor, if it has one."""
    return event_type.split(".", 2)[-1] if event_type.startswith("x.") else event_type


def parse_time(text: object) -> float | None:
    """Seconds since 1970, or None for what is not a time. One with no zone is local."""
    try:
        seconds = datetime.fromisoformat(str(text).upper()).timestamp()
    except (ValueError, OverflowError):
        return None
    # Outside this span the platform cannot turn the number back into a date.
    return seconds if 0 <= seconds < 2**37 else None


def format_time(seconds: float) -> str:
    # With a zone it would take twice as long.
    return (_EPOCH + timedelta(0, seconds)).isoformat("T", "milliseconds") + "Z"


def host_of(source: str) -> str:
    """The host in a source such as `aep://host-a/agent/coder`; otherwise the whole source."""
    _, scheme, rest = source.partition("://")
    return unquote(rest.partition("/")[0]) if scheme else source


def dig(value: object, *path: str) -> Any:
    """The value at `path` in nested objects, or None where the shape is anything else."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def waits_for_viewers(source: str) -> bool:
    """Whether it is our hook's or `ask`'s, which live only while a viewer has their question."""
    return PROMPT_MARK in source or SCRIPT_MARK in source
