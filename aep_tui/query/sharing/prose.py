"""An agent's Markdown, read so that nothing in it can act, and nothing in it is left out.

Tags, images, entities and reference definitions are not known to this parser, so they stay text.
"""

import re
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, table
from markdown_it.token import Token
from pygments.lexers import get_all_lexers

from aep_tui.text import safe

_LONGEST = 40_000
_LONGEST_PARAGRAPH = 4000
"""Some markup takes the parser quadratic time, so what is longer than these is left as it is."""
_MOST_MARKS = 4000
"""Keys wait while one text is parsed, and its marks are what that costs."""
_DEEPEST = 14
"""Parsers drop what is nested much deeper."""
_BELOW_OUR_HEADINGS = 3
_HARMLESS_LINK = re.compile(r"(?i:https?://|mailto:)")
_CELL_WALL = re.compile(r"(?<!\\)\|")
# A page, unlike a terminal, has no trouble with tabs, or with what emoji are put together from.
_HARMLESS = re.compile(
    "([\t\u20e3\U0001f1e6-\U0001f1ff\U0001f3fb-\U0001f3ff]"
    "|(?<=[^\x00-\x7f\u200d\ufe0e\ufe0f])[\ufe0e\ufe0f]?\u200d?|(?<=[0-9#*])\ufe0f(?=\u20e3))"
)


def legible(text: str) -> str:
    """With whatever would act on a terminal, reorder a line or hide in one spelled out."""
    if (spelled := safe(text)) == text:
        return spelled
    parts = _HARMLESS.split(text.replace("\r\n", "\n"))
    parts[::2] = map(safe, parts[::2])
    return "".join(parts)


def parse(text: str) -> list[Token] | None:
    """None if it is better shown as plain text. It must be `legible` already."""
    if len(text) > _LONGEST or sum(map(text.count, "\n[*_|\\")) > _MOST_MARKS:
        return None
    tokens = _parser().parse(text)
    if any(token.level > _DEEPEST for token in tokens):
        return None
    for token in tokens:
        if token.type.startswith("heading"):
            token.tag = f"h{min(int(token.tag[1]) + _BELOW_OUR_HEADINGS, 6)}"
        elif token.type == "inline":
            token.children = _inline(token.content)
        elif token.type == "fence":
            info = token.info.strip()
            token.info = info if info in _languages() else ""  # a renderer may run, say, mermaid
            if info and not info.isalnum() and not token.info:
                token.content = f"{info}\n{token.content}"
        elif align := token.attrs.pop("style", None):  # which the page's policy would refuse
            token.attrs["class"] = str(align).removeprefix("text-align:")
    return tokens


def html(tokens: list[Token]) -> str:
    parser = _parser()
    return str(parser.renderer.render(tokens, parser.options, {}))


def _inline(text: str) -> list[Token]:
    if len(text) > _LONGEST_PARAGRAPH:
        lines = (Token("text", "", 0, content=line) for line in text.split("\n"))
        return [token for line in lines for token in (Token("softbreak", "br", 0), line)][1:]
    tokens = _parser().inline.parse(text, _parser(), {}, [])
    for token in tokens:
        if token.type == "text_special":
            token.type = "text"
        elif token.type == "link_open" and (title := token.attrs.get("title")):
            token.attrs["title"] = legible(str(title))  # an entity is decoded here
    return tokens


@cache
def _languages() -> set[str]:
    return {alias for _, aliases, _, _ in get_all_lexers(plugins=False) for alias in aliases}


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(_HARMLESS_LINK.match(url))

    def normalizeLinkText(self, link: str) -> str:
        return link  # decoded, it could hold anything


@cache
def _parser() -> MarkdownIt:
    parser = _Parser("zero", {"breaks": True})
    parser.enable(["blockquote", "code", "fence", "heading", "hr", "lheading", "list", "table"])
    parser.enable(["autolink", "backticks", "emphasis", "escape", "link", "newline"])
    parser.enable("strikethrough").core.ruler.enableOnly(["normalize", "block"])
    parser.block.ruler.at("table", _table, {"alt": ["paragraph"]})
    return parser


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """One whose rows differ in length would lose cells, so it is shown as it was written."""
    if not (is_table := table(state, start, end, True)) or silent:
        return is_table
    stop, widths = start, set[int]()
    while stop < end and not state.isEmpty(stop) and state.sCount[stop] >= state.blkIndent:
        row = state.getLines(stop, stop + 1, state.blkIndent, False).strip()
        widths.add(len(_CELL_WALL.findall(row[1:-1])))
        stop += 1
    if len(widths) == 1:
        return table(state, start, end, False)
    state.line = stop
    state.push("code_block", "code", 0).content = state.getLines(start, stop, state.blkIndent, True)
    return True
