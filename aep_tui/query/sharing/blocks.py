"""What a shared page is made of, whichever way it is written. Their secrets are masked already."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from aep_tui.model.state import State
from aep_tui.query.inspecting.details import Passage

Shape = Literal[
    "session", "heading", "prose", "verbatim", "folded", "line", "bookmark", "subagent", "return"
]


class Link(NamedTuple):
    anchor: str
    label: str
    words: str = ""


class Block(NamedTuple):
    """They come in a flat sequence: a subagent's are those up to its `return`."""

    shape: Shape
    label: str = ""
    summary: str = ""
    aside: str = ""
    """These three are one line each, and safe. The rest of the text is neither."""
    text: str = ""
    passages: Sequence[Passage] = ()
    state: State | None = None
    topic: str = ""
    """A word of ours, for the style: the kind of its entry, say."""
    anchor: str = ""
    is_open: bool = False
    facts: Sequence[tuple[str, str]] = ()
    lists: Sequence[tuple[str, Sequence[Link]]] = ()
    """These two are a session's."""


MARKS: dict[State | None, str] = {
    State.DONE: "✓",
    State.FAILED: "✗",
    State.DENIED: "⊘",
    State.CANCELLED: "■",
    State.TIMEOUT: "◔",
    State.CUT_SHORT: "◌",
    State.RUNNING: "●",
    State.WAITING: "?",
    State.ANSWERED: "◐",
}
