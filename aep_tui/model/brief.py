"""A session's line in a list, kept as plain values so that its events need not be."""

from collections.abc import Iterator

from msgspec import Struct

from aep_tui.model.state import State
from aep_tui.model.usage import Usage


class Brief(Struct, frozen=True, gc=False, array_like=True):
    source: str
    agent: str
    name: str
    is_subagent: bool
    title: str
    project: str
    state: State
    started: float | None
    last: float | None
    usage: Usage
    events: int
    failures: int
    subagents: "tuple[Brief, ...]"

    def family(self) -> "Iterator[Brief]":
        yield self
        for subagent in self.subagents:
            yield from subagent.family()
