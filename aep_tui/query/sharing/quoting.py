"""Text written as Markdown that any renderer reads as that text, even one that passes HTML.

An agent's own Markdown is never copied. It is parsed, and written anew from what was found in it.
"""

import re
from collections.abc import Iterator

from markdown_it.token import Token

# A renderer that links bare addresses takes in the backslash or the backtick that follows one, and
# so frees what that guarded. It also decodes them. Hence an address is marked as one, or broken up.
_ACTIVE = re.compile(
    r"(?P<address>\bhttps?://(?:(?!xn--)[\w./:#?=&+~@-]){0,300}[\w/](?=[.,;:!?)]{0,3}(?:\s|$)))"
    r"|:(?=//)|/(?=/)|(?<=www)\.|(?<=xn)-|%(?=[\da-f]{2})"
    r"|[\\`*\[\]<>|~$^{]|&(?=[#\w])|[!#]$|(?<![^\W_])_|_(?![^\W_])",
    re.ASCII | re.IGNORECASE,
)
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;", "`": "&#96;"}
_BEGINS_A_BLOCK = re.compile(r"\d++(?=[.)](?:\s|$))|(?=[-+=#:]|~~~|[*_]\s|[*_\s]++$)")
_TICKS = re.compile("`+")
_TOO_MANY_TICKS = "`" * 64
"""Renderers give up counting them at 80."""
_ALIGNED = {"left": ":--", "center": ":-:", "right": "--:"}


def words(text: str, *, links: bool = True) -> str:
    """For within a line."""

    def escape(match: re.Match[str]) -> str:
        if address := match["address"]:
            return f"<{address}>" if links else re.sub("[_~&]", r"\\\g<0>", address)
        return _ENTITIES.get(match[0]) or "\\" + match[0]

    return _ACTIVE.sub(escape, text.replace("\n", " "))


def code(text: str) -> str:
    """For within a line, but not in a table or a link."""
    text, ticks = _ticks(text.replace("\n", " "), 1)
    space = " " if text.strip(" ") and (text[0] in "` " or text[-1] in "` ") else ""
    return f"{ticks}{space}{text}{space}{ticks}" if text else ""


def fenced(text: str, language: str = "") -> str:
    text, ticks = _ticks(text.removesuffix("\n"), 3)
    return f"{ticks}{language}\n{text}\n{ticks}"


def plain(text: str) -> str:
    """Its lines stay lines, and keep their indentation."""
    lines = []
    for line in text.expandtabs(4).strip("\n").split("\n"):
        indent = len(line) - len(rest := line.lstrip())
        lines.append(f"{'&nbsp;' * indent}{_line(words(rest))}  " if rest else "")
    return "\n".join(lines).rstrip()


def quoted(markdown: str) -> str:
    """Set apart, so that it cannot pass for the document around it."""
    return "\n".join(f"> {line}" if line else ">" for line in markdown.split("\n"))


def formatted(tokens: list[Token]) -> str:
    return "\n\n".join(_blocks(iter(tokens)))


def _blocks(tokens: Iterator[Token]) -> Iterator[str]:
    """Those up to the end of the container that `tokens` is in."""
    for token in tokens:
        match token.type.removesuffix("_open"):
            case _ if token.nesting < 0:
                return
            case "inline":
                yield _inline(token)
            case "paragraph":
                lines = "".join(_blocks(tokens)).split("\n")
                yield "  \n".join(filter(None, map(_line, lines)))
            case "heading":
                title = "".join(_blocks(tokens)).replace("\n", " ")
                yield f"{'#' * int(token.tag[1])} {title}"
            case "fence" | "code_block":
                yield fenced(token.content, token.info)
            case "hr":
                yield "___"
            case "blockquote":
                yield quoted("\n\n".join(_blocks(tokens)))
            case "bullet_list" | "ordered_list":
                items = list(_blocks(tokens))
                yield ("\n\n" if any("\n\n" in item for item in items) else "\n").join(items)
            case "list_item":
                marker = f"{token.info}{token.markup} "
                body = "\n\n".join(filter(None, _blocks(tokens))) or "&nbsp;"
                yield marker + re.sub(r"\n(?!\n)", "\n" + " " * len(marker), body)
            case "table":
                yield _table(tokens)


def _table(tokens: Iterator[Token]) -> str:
    rows, rule = list[list[str]](), []
    while (token := next(tokens)).type != "table_close":
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "th_open":
            rule.append(_ALIGNED.get(str(token.attrs.get("class")), "---"))
        elif token.type == "inline":
            rows[-1].append(_inline(token, in_table=True))
    return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], rule, *rows[1:]])


def _inline(parent: Token, *, in_table: bool = False) -> str:
    parts, targets, text = list[str](), list[object](), ""
    for token in [*(parent.children or ()), Token("end", "", 0)]:
        # Cells and a link's label are found before code is, so their marks are not safe in it.
        is_exposed = (in_table and "|" in token.content) or (targets and "]" in token.content)
        if token.type == "text" or (token.type == "code_inline" and is_exposed):
            text += token.content
            continue
        parts.append(words(text, links=not targets))
        text = ""
        if token.type == "code_inline":
            parts.append(code(token.content))
        elif token.type == "link_open":
            targets.append(token.attrs["href"])
            parts.append("[" * (len(targets) == 1))
        elif token.type == "link_close":
            target = re.sub(r"[()&]", r"\\\g<0>", str(targets.pop()))
            parts.append("" if targets else f"]({target})")
        else:
            parts.append("\n" if token.type.endswith("break") else token.markup)
    return "".join(parts)


def _line(line: str) -> str:
    """It goes on with its paragraph, rather than begin a list, a heading or a table."""
    line = line.strip()
    start = _BEGINS_A_BLOCK.match(line)
    return f"{start[0]}\\{line[start.end() :]}" if start else line


def _ticks(text: str, fewest: int) -> tuple[str, str]:
    """The text, and a run of backticks that is longer than any in it."""
    text = text.replace(_TOO_MANY_TICKS, _TOO_MANY_TICKS[1:] + "\\x60")
    return text, "`" * max([fewest, *(len(run) + 1 for run in _TICKS.findall(text))])
