"""A session's line in a list, kept as plain values so that its events need not be."""

from msgspec import Struct

from aep_tui.model.state import State
from aep_tui.model.usage import Usage


class Brief(Struct, frozen=True, gc=False, array_like=True):
    source: str
    agent: str
    name: str
    title: str
    project: str
    state: State
    started: float | None
    last: float | None
    usage: Usage
    failures: int
    """Its subagents' too."""
