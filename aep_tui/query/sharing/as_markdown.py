"""Blocks as Markdown. It has no HTML, and whatever was said is quoted or fenced."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from aep_tui.model.state import State
from aep_tui.query.inspecting.details import Passage
from aep_tui.query.sharing import prose
from aep_tui.query.sharing.blocks import MARKS, Block
from aep_tui.query.sharing.quoting import code, fenced, formatted, plain, quoted, words

_LANGUAGES = ("bash", "diff", "json")
_RESULT = Passage("Result", "heading")
"""It goes without saying."""


def block(block: Block) -> str:
    return "".join(f"{part}\n\n" for part in _parts(block) if part)


def closing(note: str) -> str:
    return f"---\n\n{note}\n"


def _parts(block: Block) -> Iterator[str]:
    label, text = words(block.label.strip()), prose.legible(block.text)
    match block.shape:
        case "session":
            yield f"# {label}"
            yield "\n".join(f"- **{name}:** {words(fact)}" for name, fact in block.facts)
            for name, links in block.lists:
                yield f"## {name}"
                told = (" · ".join(filter(None, (link.label, link.words))) for link in links)
                yield "\n".join(f"- {plain(line.strip())}" for line in told)
        case "heading":
            yield from (f"## {label}", plain(block.aside))
        case "prose" | "verbatim":
            yield _line(block)
            tokens = prose.parse(text) if block.shape == "prose" else None
            yield text and quoted(formatted(tokens) if tokens else plain(text))
        case "subagent":
            yield f"### {label}: {words(block.summary)}"
        case "return":
            yield f"### {label}"
        case "bookmark":
            yield f"★ **{label}** {words(block.summary)}".rstrip()
        case _:
            yield _line(block)
            yield from _passages(block.passages)


def _line(block: Block) -> str:
    """It begins with a mark of ours, so nothing in it can begin a block."""
    mark, state = MARKS.get(block.state, "›"), None if block.state is State.DONE else block.state
    label = f"{mark} **{words(block.label.strip())}** {code(block.summary)}".rstrip()
    return " · ".join(filter(None, [label, state, words(block.aside)]))


def _passages(passages: Sequence[Passage]) -> Iterator[str]:
    shown = (passage for passage in passages if passage.text and passage != _RESULT)
    for role, alike in groupby(shown, lambda passage: passage.role):
        if role == "heading":
            yield from (f"{passage.text}:" for passage in alike)
        elif role in ("field", "dim"):
            yield quoted(plain(prose.legible("\n".join(passage.text for passage in alike))))
        else:
            for text, _, syntax in alike:
                yield fenced(prose.legible(text), syntax if syntax in _LANGUAGES else "")
