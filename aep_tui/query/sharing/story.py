"""Sessions or runs as the blocks of a page: the facts, the conversation, and what was changed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import count as numbers

from aep_tui.model.reading.facts import Facts, spending_of_run
from aep_tui.model.reading.moment import Moment
from aep_tui.model.reading.rows import Row, Run
from aep_tui.model.session import Session
from aep_tui.model.spending import Spending
from aep_tui.model.state import State
from aep_tui.query.bookmarks import Place, Places
from aep_tui.query.changes.files import Changes, File
from aep_tui.query.conversation.reading import Conversation
from aep_tui.query.sharing import diffs
from aep_tui.query.sharing.blocks import Block, Link
from aep_tui.query.sharing.masker import Masker
from aep_tui.query.sharing.telling import Teller, shorten
from aep_tui.text import count, duration, money, one_line

Steps = Iterator[Block | None]
"""None is a chance to put the work down."""

_MANY_RUNS = 4
_TITLE = 100


class Story:
    def __init__(
        self, moment: Moment, places: Places, masker: Masker, longest_result: int, *, utc: bool
    ) -> None:
        self._moment = moment
        self._masker = masker
        self._teller = Teller(moment, masker, longest_result)
        self._zone = UTC if utc else None
        self._places = defaultdict[Session, list[Place]](list)
        for place in places.all:
            if place.row:
                self._places[place.row.session].append(place)
        self._anchors = defaultdict[object, str](map("at-{}".format, numbers(1)).__next__)

    def title(self, row: Row) -> str:
        return self._title(row, self._masker.again)

    def of(self, rows: Sequence[Row]) -> Steps:
        if len(rows) > 1:
            links = []
            for row in rows:
                began = self._moment.headline(row.session.events[0]).time
                links.append(Link(self._anchors[row], self._when(began), self.title(row)))
                yield None
            label = count(len(rows), "session")
            yield Block("session", label, lists=[("Contents", links)], anchor="top")
        for row in rows:
            changes = Changes(self._moment, row)
            yield from (None for _ in changes.update())
            yield from self._head(row, changes.files)
            yield from self._conversation(row, has_headings=row.run is None)
            if changes.files:
                yield from diffs.blocks(changes.files, self._anchors[row, File], self._masker)

    def _title(self, row: Row, masker: Masker) -> str:
        words = masker.line(self._moment.summary(row.session).title)
        return shorten(one_line(words), _TITLE) or self._teller.name(row.session.name) or "Session"

    def _head(self, row: Row, files: list[File]) -> Steps:
        moment, session = self._moment, row.session
        runs = moment.rows(session).runs if row.run is None else []
        contents = []
        for run in runs if len(runs) >= _MANY_RUNS else ():
            words = self._teller.headline(run.events[0]) if run.start else ""
            contents.append(Link(self._anchors[run.key], f"Run {run.number}", words))
            yield None
        if files:
            contents.append(Link(self._anchors[row, File], "Changes", diffs.link_words(files)))
        family = [row, *map(Row, moment.hierarchy.descendants(session, row.run))]
        places = (place for member in family for place in self._places_in(member))
        marks = [self._link(p) for p in sorted(places, key=lambda place: place.bookmark.time or 0)]
        is_given = Facts(moment, session).title  # else it is a prompt's, and counted there
        yield Block(
            "session",
            self._title(row, self._masker if is_given else self._masker.again),
            facts=[fact for fact in self._facts(row, family[1:]) if fact[1]],
            lists=[pair for pair in (("Contents", contents), ("Bookmarks", marks)) if pair[1]],
            anchor=self._anchors[row],
        )

    def _facts(self, row: Row, subagents: list[Row]) -> Iterator[tuple[str, str]]:
        moment, session, name = self._moment, row.session, self._teller.name
        summary, run = moment.summary(session), moment.item(row)
        began, ended = (summary.start or moment.headline(summary.first)).time, None
        spent = summary.spending
        if isinstance(run, Run):
            spent, began = spending_of_run(run), (run.start or moment.headline(run.first)).time
            ended = end.time if (end := moment.at(run.ending[0])) else None
            yield "Run", f"{run.number} of {len(moment.rows(session).runs)}, {run.state}"
        ended = ended or moment.last_time(session)
        spent = sum((moment.summary(one.session).spending for one in subagents), spent)
        place = map(self._masker.line, filter(None, [summary.project, summary.branch]))
        yield "Project", one_line(" · ".join(place))
        yield "Agent", name(session.agent)
        yield "Model", one_line(self._masker.line(summary.model or ""))
        yield "Started", self._when(began)
        yield "Took", duration(ended - began) if began and ended else ""
        yield "Tokens", _tokens(spent)
        yield "Cost", _cost(spent)
        yield "Session", name(session.name)

    def _conversation(self, row: Row, *, has_headings: bool) -> Steps:
        moment, session = self._moment, row.session
        conversation = Conversation(moment, session, row.run)
        yield from (None for _ in conversation.update())
        marked = self._marked(conversation, row)
        runs = {run.name: run for run in moment.rows(session).runs} if has_headings else {}
        runs = runs if len(runs) > 1 else {}
        family = moment.hierarchy.children.get(session, ())
        untold = {c: None for c in family if row.run in (None, moment.hierarchy.parents[c][1])}
        for number, entry in enumerate(conversation.entries):
            if run := runs.pop(entry.row.run, None):
                yield self._heading(run)
            yield from map(self._bookmark, marked.pop(number, ()))
            if (child := conversation.subagent(entry)) and child in untold:
                del untold[child]
                yield from self._subagent(child)
            else:
                yield from self._teller.blocks(conversation, entry)
        yield from map(self._heading, runs.values())  # nothing was said or done in these
        yield from (self._bookmark(place) for places in marked.values() for place in places)
        for child in untold:
            yield from self._subagent(child)

    def _heading(self, run: Run) -> Block:
        began, end = (run.start or self._moment.headline(run.first)).time, run.end
        took = duration(end.time - began) if began and end and end.time else ""
        state = "" if run.state is State.DONE else run.state
        aside = [self._when(began), took, _cost(spending_of_run(run)), state]
        label, anchor = f"Run {run.number}", self._anchors[run.key]
        return Block("heading", label, aside=" · ".join(filter(None, aside)), anchor=anchor)

    def _subagent(self, session: Session) -> Steps:
        rows = self._moment.rows(session)
        calls = sum(run.totals[0] for run in (rows.outside, *rows.runs))
        last = next(rows.latest_runs(), None)
        family = session, *self._moment.hierarchy.descendants(session)
        yield Block(
            "subagent",
            "Subagent",
            self.title(Row(session)),
            count(calls, "call"),
            state=last.state if last else None,
            is_open=any(member in self._places for member in family),
        )
        yield from self._conversation(Row(session), has_headings=False)
        yield Block("return", "End of subagent", self.title(Row(session)))

    def _places_in(self, row: Row) -> list[Place]:
        places = self._places.get(row.session, ())
        return [place for place in places if place.row and row.run in (None, place.row.run)]

    def _marked(self, conversation: Conversation, row: Row) -> dict[int, list[Place]]:
        """By the number of the entry that each stands before: its row's, or else the nearest."""
        marked = defaultdict[int, list[Place]](list)
        if places := self._places_in(row):
            entries = list(enumerate(conversation.entries))[::-1]
            by_row = {entry.row: number for number, entry in entries if entry.row.head is not None}
            by_event = {entry.first: number for number, entry in entries}
            for place in places:
                nearest = by_event.get(first := place.first or 0, conversation.place_of(first))
                marked[by_row.get(place.row or row, nearest)].append(place)
        return marked

    def _bookmark(self, place: Place) -> Block:
        target, note = place.bookmark.target, self._masker.text(place.note)
        label = "Bookmark" if target.event else f"{'Run' if target.run else 'Session'} bookmark"
        return Block("bookmark", label, one_line(note, len(note)), anchor=self._anchors[target])

    def _link(self, place: Place) -> Link:
        target, note = place.bookmark.target, self._masker.again.text(place.note)
        what = "Run" if target.run else "Session"
        if target.event and place.first is not None:
            event = self._moment.headline(place.first).event
            label = event.tool_name if event.type.startswith("tool.") else ""
            what = f"{self._teller.name(label)} {self._teller.headline(place.first)}".strip()
            what = shorten(what, 40) or self._teller.name(event.type)
        elif place.row and isinstance(run := self._moment.item(place.row), Run):
            what = f"Run {run.number}"
        return Link(self._anchors[target], what, one_line(note))

    def _when(self, seconds: float | None) -> str:
        if seconds is None:
            return ""
        return f"{datetime.fromtimestamp(seconds, UTC).astimezone(self._zone):%Y-%m-%d %H:%M %Z}"


def _tokens(spent: Spending) -> str:
    figures = (spent.input, "in"), (spent.cached or None, "of them cached"), (spent.output, "out")
    return ", ".join(f"{number:,} {word}" for number, word in figures if number is not None)


def _cost(spent: Spending) -> str:
    if not (costs := " + ".join(money(*cost) for cost in spent.costs)):
        return ""
    return "~" * spent.is_estimate + costs + " or more" * spent.is_partial
