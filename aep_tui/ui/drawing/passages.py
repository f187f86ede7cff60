"""Passages into safe, highlighted, wrapped lines, a little at a time."""

from collections.abc import Iterable, Iterator
from pathlib import PurePath

from aep_tui.query.inspecting.blocks import Block, Chart, Labelled, Meter
from aep_tui.query.inspecting.details import Passage
from aep_tui.text import safe
from aep_tui.ui.drawing import cells, chart
from aep_tui.ui.drawing.cells import Line

_HIGHLIGHTED = 40_000
_CHUNK = 20_000
_DIFF_ROLES = {"+": "done", "-": "failed", "@": "accent", "*": "accent"}
_TOKEN_ROLES = {
    "Token.Comment": "dim",
    "Token.Keyword": "stopped",
    "Token.Literal.String": "done",
    "Token.Literal.Number": "waiting",
    "Token.Name.Tag": "accent",
    "Token.Name.Function": "accent",
    "Token.Name.Class": "accent",
    "Token.Name.Builtin": "running",
    "Token.Name.Variable": "running",
}


def to_lines(passages: Iterable[Block], width: int) -> Iterator[Line]:
    for block in passages:
        if isinstance(block, Chart):
            yield from chart.lines(block, width)
        elif isinstance(block, Meter):
            yield chart.meter(block, width)
        elif isinstance(block, Labelled):
            indent = cells.width_of([lead := (block.label, block.label_role)])
            for line in to_lines([Passage(block.text, block.role)], width - indent):
                yield [lead, *line]
                lead = (" " * indent, "")
        else:
            for line in _lines(block):
                yield from cells.wrap(line, width)


def _lines(passage: Passage) -> Iterator[Line]:
    text, role, syntax = passage
    if syntax and syntax != "diff" and len(text) <= _HIGHLIGHTED:
        yield from _highlighted(safe(text), syntax)
        return
    start = 0
    while start <= len(text):
        end = text.find("\n", start, start + _CHUNK)
        line = safe(text[start : start + _CHUNK if end < 0 else end])
        start = start + _CHUNK if end < 0 else end + 1
        if role == "field":
            name, colon, rest = line.partition(":")
            yield [(name + colon, "field"), (rest, "text")]
        else:
            yield [(line, _DIFF_ROLES.get(line[:1], "dim") if syntax == "diff" else role)]


def _highlighted(text: str, syntax: str) -> Iterator[Line]:
    from pygments.lexers import TextLexer, get_lexer_by_name
    from pygments.util import ClassNotFound

    try:
        lexer = get_lexer_by_name(PurePath(syntax).suffix[1:] or syntax, stripnl=False)
    except ClassNotFound:
        lexer = TextLexer(stripnl=False)
    line: Line = []
    tokens = list(lexer.get_tokens(text))
    # What a person approves must be all there, whatever a lexer makes of it.
    if "".join(value for _, value in tokens).rstrip("\n") != text.rstrip("\n"):
        tokens = list(TextLexer(stripnl=False).get_tokens(text))
    for token, value in tokens:
        role = next((r for name, r in _TOKEN_ROLES.items() if str(token).startswith(name)), "text")
        *whole, rest = value.split("\n")
        for part in whole:
            yield [*line, (part, role)]
            line = []
        line += [(rest, role)] if rest else []
    if line:
        yield line
