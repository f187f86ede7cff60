"""Markdown as safe lines in the theme's roles. A link shows its address, and HTML stays text."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import zip_longest
from typing import TYPE_CHECKING

from aep_tui.query.inspecting.details import Passage
from aep_tui.text import one_line
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.cells import Line, Piece
from aep_tui.ui.drawing.passages import to_lines

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode as Node

_PART = 5000
_DEEPEST = 20
"""The parser drops whatever is nested further."""
_MOST_BRACKETS, _MOST_CELLS = 250, 2000
"""Beyond these it is slow."""
_NARROWEST = 8
_FENCE = re.compile(r"^ {0,3}(`{3,}(?!.*`)|~{3,})(.*)", re.MULTILINE)
_BAR = re.compile(r"(?<!\\)\|")
_PARAGRAPH = re.compile(r".*(\n)\n(?=\S)", re.DOTALL)
_ROLES = {"strong": "bold", "em": "italic", "s": "dim", "link": "underline", "image": "underline"}
# Some of Pygments' rarer lexers can take minutes over one line.
_LANGUAGES = frozenset(
    """bash sh shell zsh console diff python py javascript js jsx typescript ts tsx json yaml toml
    ini html xml css sql go rust rs c cpp csharp java kotlin swift ruby php lua dockerfile make
    """.split()  # noqa: SIM905
)


def chunks(text: str) -> Iterator[str]:
    """Parts that are quick to draw, cut at a paragraph or else a line where there is one."""
    start = 0
    while len(text) - start > _PART:
        paragraph = _PARAGRAPH.match(text, start + _PART // 2, start + _PART)
        end = paragraph.start(1) if paragraph else text.rfind("\n", start + 1, start + _PART)
        yield text[start : end if end > 0 else start + _PART]
        start = end + 1 if end > 0 else start + _PART
    yield text[start:]


def parts(text: str) -> Iterator[str]:
    """The same for Markdown: a block of code that is cut goes on in the next part."""
    fence = language = ""
    for chunk in chunks(text):
        yield f"{fence[:80]}{language[:80]}\n{chunk}" if fence else chunk
        for marks, rest in _FENCE.findall(chunk) if "```" in chunk or "~~~" in chunk else ():
            if not fence:
                fence, language = marks, rest
            elif marks.startswith(fence) and not rest.strip():
                fence = ""


def plain(text: str, width: int, role: str = "text") -> list[Line]:
    lines = (line.removesuffix("\r") for line in text.split("\n"))
    return [part for line in lines for part in cells.wrap([_piece(line, role)], width)]


@lru_cache(256)
def draw(text: str, width: int) -> list[Line]:
    """One of the `parts`."""
    from markdown_it.tree import SyntaxTreeNode

    lines = re.split("\r\n?|\n", text)
    columns = [len(_BAR.findall(line.strip(" |>"))) for line in lines]
    if text.count("[") > _MOST_BRACKETS or max(columns) * len(lines) > _MOST_CELLS:
        return plain(text, width)
    tokens = _parser().parse(text)
    if any(t.level >= _DEEPEST - 1 for token in tokens for t in (token, *(token.children or ()))):
        return plain(text, width)
    for token in tokens:  # the parser drops the cells that a row has too many
        rows = slice(*token.map) if token.type == "table_open" and token.map else None
        if rows and any(count > columns[rows][0] for count in columns[rows]):
            token.content = "\n".join(lines[rows])
    gap: list[Line] = [[]] * text.startswith("\n")
    return gap + _blocks(SyntaxTreeNode(tokens), width, "")


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # A link's definition would vanish, and may be in another part.
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": _DEEPEST}).disable("reference")
    return parser.enable(["table", "strikethrough"])


def _piece(text: str, role: str) -> Piece:
    return one_line(text, len(text)), role


def _blocks(parent: "Node", width: int, role: str) -> list[Line]:
    lines: list[Line] = []
    is_tight = parent.type == "list_item" and any(node.hidden for node in parent.children)
    for node in parent.children:
        lines += [[]] if lines and not is_tight else []
        lines += _block(node, width, role)
    return lines


def _block(node: "Node", width: int, role: str) -> list[Line]:
    match node.type:
        case "fence" | "code_block":
            language = node.info.strip().partition(" ")[0].lower()
            code = Passage(node.content[:-1] if node.content.endswith("\n") else node.content)
            code = code._replace(syntax=language if language in _LANGUAGES else None)
            return [[("▏ ", "faint"), *line] for line in to_lines([code], width - 2)]
        case "blockquote":
            return [[("│ ", "dim"), *line] for line in _blocks(node, width - 2, "dim italic")]
        case "bullet_list" | "ordered_list":
            return _list(node, width, role)
        case "table":
            return plain(node.content, width) if node.content else _table(node, width)
        case "hr":
            return [[("─" * width, "faint")]]
        case "heading":
            role = "heading" if node.tag in ("h1", "h2") else "bold"
    return [part for line in _inline(node, role) for part in cells.wrap(line, width)]


def _list(node: "Node", width: int, role: str) -> list[Line]:
    lines: list[Line] = []
    for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
        mark = f"{number}. " if node.type == "ordered_list" else "• "
        first, *rest = _blocks(item, width - len(mark), role) or [[]]
        lines += [[(mark, "dim"), *first], *([(" " * len(mark), ""), *line] for line in rest)]
    return lines


def _inline(parent: "Node", role: str) -> list[Line]:
    """An agent means its line breaks."""
    lines: list[Line] = [[]]
    for node in parent.children:
        if node.type in ("softbreak", "hardbreak"):
            lines.append([])
        elif node.type in ("text", "text_special", "code_inline"):
            is_code = node.type == "code_inline"
            lines[-1].append(_piece(node.content, f"{role} running" if is_code else role))
        else:
            first, *rest = _inline(node, f"{role} {_ROLES.get(node.type, '')}".strip())
            tilde = [("~~", "dim")] * (node.type == "s")  # few terminals strike through
            lines[-1] += tilde + first
            lines += rest
            lines[-1] += tilde
            address = str(node.attrs.get("href") or node.attrs.get("src") or "")
            if address and address != "".join(text for text, _ in first):
                lines[-1].append(_piece(f" ({address})", "dim"))
    return lines


def _table(node: "Node", width: int) -> list[Line]:
    rows = [
        [_inline(cell, "bold" if cell.type == "th" else "")[0] for cell in row.children]
        for section in node.children
        for row in section.children
    ]
    widths = [max(2, *map(cells.width_of, column)) for column in zip(*rows, strict=True)]
    room, bar = width - 3 * (len(widths) - 1), (" │ ", "faint")
    if sum(min(size, _NARROWEST) for size in widths) > room:
        return [part for row in rows for part in cells.wrap(cells.joined(row, bar), width)]
    most = next(n for n in range(width, 0, -1) if sum(min(n, size) for size in widths) <= room)
    widths = [min(size, most) for size in widths]
    heads = node.children[0].children[0].children
    at_right = ["right" in str(head.attrs.get("style")) for head in heads]
    lines: list[Line] = []
    for row in rows:
        for across in zip_longest(*map(cells.wrap, row, widths)):
            set_out = (
                cells.spread([], part or [], size) if is_right else cells.fit(part or [], size)
                for part, size, is_right in zip(across, widths, at_right, strict=True)
            )
            lines.append(cells.joined(list(set_out), bar))
        if row is rows[0]:
            lines.append([("─" * (sum(widths) + width - room), "faint")])
    return lines
