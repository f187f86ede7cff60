"""How the table of sessions looks: which columns there is room for, and each one's cell."""

from collections.abc import Iterable

from aep_tui import text
from aep_tui.model.spending import Spending
from aep_tui.model.standing import Section
from aep_tui.model.state import State
from aep_tui.query.tree.table import Entry
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.cells import MARKS, TWISTIES, Line, Piece

NEWS_SIGN: Piece = "◆ ", "accent"

_GAP = 2
_MARGINS = 5
"""The arrow and the mark before a row, and a space after it."""
_FULL_CONTEXT = 0.8
_COLUMNS = {
    # In order on the screen: its heading, what a click there sorts by, and the most room it takes.
    "state": ("STATE", "state", 9),
    "title": ("SESSION", "title", 48),
    "place": ("PROJECT", "project", 26),
    "agent": ("AGENT", "agent", 12),
    "doing": ("NOW", "", 200),
    "quiet": ("QUIET", "last active", 5),
    "cost": ("COST", "cost", 9),
    "context": ("CTX", "context", 5),
}
_FIGURES = ("quiet", "cost", "context")
_CLAIMS = [
    # Room goes to these in turn. A column's first claim is met whole or not at all.
    *(("title", 14), ("doing", 14), ("state", 9), ("title", 18), ("quiet", 5), ("doing", 20)),
    *(("title", 22), ("place", 9), ("doing", 24), ("cost", 9), ("context", 5), ("title", 24)),
    *(("agent", 12), ("place", 16), ("doing", 28), ("title", 32), ("place", 20), ("doing", 36)),
    *(("title", 40), ("place", 26), ("doing", 50), ("title", 48), ("doing", 200)),
]
_SECTION_ROLES = {Section.NEEDS_YOU: "waiting bold", Section.RUNNING: "running bold"}


class Columns:
    """Each is as wide as the widest cell so far, so that they keep still as rows come and go."""

    def __init__(self) -> None:
        self._wanted: dict[str, int] = {}
        self._widths: dict[str, int] = {}
        self._made: dict[Entry, dict[str, Line]] = {}
        self._has_projects = False

    def fit(self, entries: Iterable[Entry], width: int) -> None:
        wanted, self._made = self._wanted, {entry: _cells(entry) for entry in entries}
        for entry, made in self._made.items():
            self._has_projects |= bool(entry.project)
            for name, cell in made.items():
                if size := cells.width_of(cell):
                    wanted[name] = max(wanted.get(name, len(_COLUMNS[name][0])), size)
        room, widths = width - _MARGINS + _GAP, dict[str, int]()
        for name, claim in _CLAIMS:
            had = widths.get(name, -_GAP)
            more = min(claim, wanted.get(name, had), _COLUMNS[name][2]) - had
            if more > 0 and (more <= room or name in widths or not widths):
                widths[name] = had + min(more, room)
                room -= min(more, room)
        stretched = next((name for name in ("doing", "title") if name in widths), None)
        widths.update({stretched: widths[stretched] + room} if stretched else {})
        self._widths = {name: widths[name] for name in _COLUMNS if name in widths}

    def headings(self, order: str = "") -> Line:
        line: Line = [("    ", "")]
        for name, width in self._widths.items():
            title, key, _ = _COLUMNS[name]
            if name == "place" and not self._has_projects:
                title, key = "HOST", "host"
            role = f"{'accent' if key == order != 'state' else 'dim'} @sort:{key}"
            place = cells.right if name in _FIGURES else cells.left
            line += [(place(title, width), role), (" " * _GAP, "")]
        return line[:-1]

    def row(self, entry: Entry, is_open: bool | None) -> Line:
        """Of one of the entries that were last fitted."""
        line: Line = [(TWISTIES[is_open], "dim @fold"), (f"{MARKS[entry.state][0]} ", _role(entry))]
        made = self._made[entry]
        for name, width in self._widths.items():
            cell = made[name]
            if name in _FIGURES:
                cell = cells.spread([], cell, width)
            elif name in ("title", "doing") and len(cell) > 1:  # a count is never cut off
                at = int(cell[0] is NEWS_SIGN)
                room = width - cells.width_of(cell[:at] + cell[at + 1 :])
                cell = [*cell[:at], (cells.cut(cell[at][0], room), cell[at][1]), *cell[at + 1 :]]
            elif name == "place":
                cell = _shortened(cell, width, keeps_host=entry.is_on_server)
            line += [*cells.fit(cell, width), (" " * _GAP, "")]
        if entry.state is State.UNKNOWN:
            return [(words, "dim @fold" if "@" in role else "dim") for words, role in line[:-1]]
        return line[:-1]


def section_heading(section: Section, sessions: int) -> Line:
    number = f" ({sessions:,})" if section is Section.EARLIER or sessions > 5 else ""
    return [(section.value, _SECTION_ROLES.get(section, "text bold")), (number, "dim")]


def cost(spent: Spending, *, in_part: bool = False) -> str:
    """A `~` marks an estimate, and a `+` that there is more: unpriced, or in another currency."""
    if not (costs := spent.at_least if in_part else spent.costs):
        return ""
    is_more = spent.is_partial or len(costs) > 1
    return "~" * spent.is_estimate + text.money(*costs[0]) + "+" * is_more


def _cells(entry: Entry) -> dict[str, Line]:
    is_needy, is_over = entry.section is Section.NEEDS_YOU, entry.section is Section.EARLIER
    state_role = _role(entry).removesuffix(" bold")
    title: Line = [NEWS_SIGN] if entry.is_news else []
    title += [(entry.title, "bold" if is_needy else "text")]
    title += [(f" ✗{entry.failures}", "dim")] if entry.failures else []
    doing: Line = [(entry.doing, "text" if is_needy else "dim")] if entry.doing else []
    doing += [(f" ×{entry.repeats}", state_role)] if entry.repeats else []
    place: Line = [(entry.project or entry.host, "dim" if is_over else "text")]
    place += [(f"@{entry.host}", "dim")] if entry.project and entry.host else []
    place += [(f" · {entry.branch}", "dim")] if entry.branch and place[0][0] else []
    context = "" if entry.context is None else f"{entry.context:.0%}"
    is_too_full = (entry.context or 0) > entry.budget.context and not is_over
    is_full = (entry.context or 0) >= _FULL_CONTEXT and not is_over
    return {
        "state": [("" if entry.section is Section.AGENTS else entry.state, state_role)],
        "title": title,
        "place": place,
        "agent": [(entry.agent, "dim")],
        "doing": doing,
        "quiet": [("" if entry.quiet is None else quiet(entry.quiet), "dim")],
        "cost": _figure(cost(entry.spending), "dim", entry.budget.is_overspent(entry.spending)),
        "context": _figure(context, "waiting" if is_full else "dim", is_too_full),
    }


def _shortened(place: Line, width: int, *, keeps_host: bool) -> Line:
    """The branch goes first, and then the host. But a server's session would then look like one
    of this machine's, so there the project gives way."""
    kept = 2 if keeps_host and place[1:] and place[1][0].startswith("@") else 1
    while place[kept:] and cells.width_of(place) > width:
        place = place[:-1]
    if kept == 1 or cells.width_of(place) <= width:
        return place
    (project, role), host = place
    room = width - cells.width_of([host])
    return [(cells.cut(project, room), role), host] if room > 1 else [host]


def _figure(words: str, role: str, is_over_budget: bool) -> Line:
    return [(f"!{words}", "failed")] if is_over_budget else [(words, role)]


def _role(entry: Entry) -> str:
    is_past = entry.section is Section.EARLIER and entry.state not in (State.DONE, State.FAILED)
    return "dim" if is_past else MARKS[entry.state][1]


def quiet(seconds: float) -> str:
    """One unit, so that only what has just spoken ticks."""
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{int(seconds // size)}{unit}"
    return f"{int(max(seconds, 0))}s"
