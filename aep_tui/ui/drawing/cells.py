"""Lines as plain pieces of text, each with a role, and the arithmetic of fitting them to columns.

A role is one or more words: a theme's colour, an attribute such as `bold`, or `@tag`, which says
what a click there means.
"""

from collections.abc import Iterator

from rich.cells import cell_len, set_cell_size

from aep_tui.editor import Editor
from aep_tui.feeds.intake import FeedState
from aep_tui.model.state import State
from aep_tui.query.finding.search import pattern_of
from aep_tui.text import safe

Piece = tuple[str, str]
Line = list[Piece]

MARKS: dict[State, Piece] = {
    State.RUNNING: ("●", "running"),
    State.WAITING: ("?", "waiting bold"),
    State.ANSWERED: ("◐", "running"),
    State.IDLE: ("○", "dim"),
    State.PAUSED: ("‖", "stopped bold"),
    State.LOOPING: ("↻", "failed bold"),
    State.STUCK: ("!", "waiting bold"),
    State.GONE: ("†", "stopped"),
    State.UNKNOWN: ("~", "dim"),
    State.DONE: ("✓", "done"),
    State.FAILED: ("✗", "failed bold"),
    State.CANCELLED: ("■", "stopped"),
    State.DENIED: ("⊘", "stopped"),
    State.TIMEOUT: ("◔", "stopped"),
    State.CUT_SHORT: ("◌", "dim"),
    State.NOTE: ("·", "dim"),
}
BOOKMARK: Piece = "★", "accent"
HOLDS_BOOKMARK: Piece = "☆", "accent"
TWISTIES = {True: "▾ ", False: "▸ ", None: "  "}
FEED_MARKS: dict[FeedState, Piece] = {
    FeedState.CONNECTING: ("○", "waiting"),
    FeedState.LOADING: ("◐", "running"),
    FeedState.LIVE: ("●", "done"),
    FeedState.RETRYING: ("◌", "failed"),
    FeedState.ENDED: ("■", "dim"),
    FeedState.FAILED: ("✗", "failed"),
}
_EDITOR_REACH = 2000
BARS = " ▁▂▃▄▅▆▇█"


def width_of(line: Line) -> int:
    return sum(len(text) if text.isascii() else cell_len(text) for text, _ in line)


def cut(text: str, width: int) -> str:
    """Text that is too wide ends in an ellipsis."""
    if width <= 0:
        return ""
    return text if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"


def left(text: str, width: int) -> str:
    return set_cell_size(cut(text, width), width)


def right(text: str, width: int) -> str:
    text = cut(text, width)
    return " " * (width - cell_len(text)) + text


def fit(line: Line, width: int, filler: Piece = (" ", "")) -> Line:
    """Exactly `width` columns."""
    fitted: Line = []
    for text, role in line:
        size = len(text) if text.isascii() else cell_len(text)
        if size > width:
            return [*fitted, (left(text, width), role)] if width > 0 else fitted
        fitted.append((text, role))
        width -= size
    return [*fitted, (filler[0] * width, filler[1])] if width else fitted


def spread(start: Line, end: Line, width: int, filler: Piece = (" ", "")) -> Line:
    """One part at each margin. It is the first that gives way."""
    room = width - width_of(end)
    return [*fit(start, room, filler), *end] if room >= 0 else fit(end, width)


def joined(parts: list[Line], separator: Piece = (" · ", "dim")) -> Line:
    line: Line = []
    for part in filter(None, parts):
        line += [separator, *part] if line else part
    return line


def wrap(line: Line, width: int) -> Iterator[Line]:
    """Break at spaces where that is near. No character is lost, spaces included."""
    text, start, width = "".join(text for text, _ in line), 0, max(width, 2)
    pieces, remaining, role = iter(line), 0, ""
    while True:
        part = text[start : start + width]
        while not part.isascii() and (excess := cell_len(part) - width) > 0:
            part = part[: -((excess + 1) // 2)]
        if start + len(part) < len(text) and (space := part.rfind(" ")) > len(part) // 2:
            part = part[: space + 1]
        wrapped, taken = [], 0
        while taken < len(part):
            if not remaining:
                piece, role = next(pieces)
                remaining = len(piece)
            size = min(remaining, len(part) - taken)
            wrapped.append((part[taken : taken + size], role))
            remaining, taken = remaining - size, taken + size
        yield wrapped
        start += len(part)
        if start >= len(text):
            return


def highlight(line: Line, sought: str) -> Line:
    """Mark what a search found, with its smart case."""
    if not sought:
        return line
    pattern = pattern_of(sought)
    return [
        (part, "waiting reverse" if number % 2 else role)
        for text, role in line
        for number, part in enumerate(pattern.split(text))
    ]


def bar(fraction: float, width: int) -> Line:
    filled = round(min(max(fraction, 0), 1) * width)
    return [("━" * filled, "accent"), ("─" * (width - filled), "faint")]


def spark(value: float, peak: float) -> str:
    return BARS[max(round(value / peak * 8), 1)] if value > 0 else BARS[0]


def typed(editor: Editor, *, is_secret: bool = False, has_caret: bool = True) -> Line:
    text, cursor = "•" * len(editor.text) if is_secret else editor.text, editor.cursor

    def shown(part: str) -> str:
        return safe(part).replace("\n", "↵")

    start = ("…" if cursor > _EDITOR_REACH else "") + shown(text[:cursor][-_EDITOR_REACH:])
    if not has_caret:
        return [(start + shown(text[cursor:][:_EDITOR_REACH]), "text")]
    under = shown(text[cursor : cursor + 1]) or " "
    return [(start, "text"), (under, "caret"), (shown(text[cursor + 1 :][:_EDITOR_REACH]), "text")]
