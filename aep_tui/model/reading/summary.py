"""A session in brief: all that a list of sessions needs, and none of its rows."""

import re
from bisect import bisect_left
from collections.abc import Callable, Generator
from functools import lru_cache
from itertools import islice
from pathlib import PurePath

from msgspec import Struct
from msgspec.structs import replace

from aep_tui.masking import mask_text
from aep_tui.model.brief import Brief, Share, Work
from aep_tui.model.reading.facts import Facts
from aep_tui.model.reading.headline import Headline
from aep_tui.model.reading.history import History
from aep_tui.model.reading.rows import Row, rows_of
from aep_tui.model.reading.shares import shares_of
from aep_tui.model.reading.work import doing, work_in
from aep_tui.model.session import Session
from aep_tui.model.spending import Spending
from aep_tui.model.usage import Usage
from aep_tui.text import one_line

_LONGEST = 120
_BARE_COMMAND = re.compile(r"/[\w:-]+")
"""Such as /clear, which begins a session and says nothing of it."""
_FIRST_RUNS = 5


class Summary(Struct, frozen=True):
    history: History
    session: Session

    @property
    def key(self) -> Row:
        return Row(self.session)

    @property
    def first(self) -> int:
        return self.history.timeline(self.session).own.first

    @property
    def latest(self) -> int:
        return self.history.latest(self.session)

    @property
    def build(self) -> object:
        """It differs once its rows have been built again, but not as more are added."""
        return self.session.timeline

    @property
    def version(self) -> object:
        """It differs whenever the session's rows may."""
        return self.history.timeline(self.session), self.latest

    @property
    def bounds(self) -> tuple[int, int]:
        """The indices of its start, and of its end unless it has been resumed since."""
        timeline = self.history.timeline(self.session)
        return timeline.own.start, timeline.period(self.history.upto).end

    @property
    def start(self) -> Headline | None:
        return self.history.at(self.bounds[0])

    @property
    def end(self) -> Headline | None:
        return self.history.at(self.bounds[1])

    @property
    def has_ended(self) -> bool:
        return self.bounds[1] < self.history.upto

    @property
    def title(self) -> str:
        """What a person would call it: its name or label, or else the first thing asked of it."""
        if given := self._facts.title:
            return one_line(given)
        runs = islice(self.history.timeline(self.session).runs.values(), _FIRST_RUNS)
        title = ""
        for start in map(self.history.at, [self.bounds[0], *(run.start for run in runs)]):
            if start and (words := start.summary):
                if not _BARE_COMMAND.fullmatch(words):
                    return words
                title = title or words
        return title

    @property
    def project(self) -> str:
        start = self.start
        return one_line(PurePath(start.event.data.cwd or "").name, 60) if start else ""

    @property
    def branch(self) -> str | None:
        return (branch := self._facts.branch) and one_line(branch, _LONGEST)

    @property
    def model(self) -> str | None:
        return (model := self._facts.model) and one_line(model, _LONGEST)

    @property
    def spending(self) -> Spending:
        return self._facts.spending

    @property
    def context(self) -> float | None:
        return self._facts.context

    @property
    def work(self) -> Work:
        return work_in(rows_of(self.history, self.session))

    @property
    def relatives(self) -> list[str]:
        """The names that it gives its parent and its children, at any moment."""
        timeline = self.session.timeline
        parent = timeline.parent.session if timeline.parent else None
        return [*timeline.children, *filter(None, [parent])]

    @property
    def usage(self) -> Usage:
        return self.history.timeline(self.session).usage(self.history.upto)

    @property
    def failures(self) -> int:
        return bisect_left(self.history.timeline(self.session).failures, self.history.upto)

    @property
    def waiting(self) -> int:
        return len(rows_of(self.history, self.session).waiting)

    @property
    def _facts(self) -> Facts:
        return Facts(self.history, self.session)

    def shares(self, done: float = 0) -> Generator[float, None, list[Share]]:
        """It yields `done`, as a step of a longer job."""
        shares = yield from shares_of(self.history, self.session, done)
        return [replace(s, model=s.model and _safe(one_line(s.model, _LONGEST))) for s in shares]

    def brief(self, of_subagent: Callable[[Session], Brief] | None = None) -> Brief:
        """Its words are cut to what a line can show, and their secrets masked."""
        session, history, work = self.session, self.history, self.work
        of_subagent = of_subagent or (lambda subagent: Summary(history, subagent).brief())
        parent = history.hierarchy.parents.get(session)
        return Brief(
            *(session.source, session.agent, session.name),
            parent=parent[0].name if parent else None,
            title=_safe(self.title),
            project=_safe(self.project),
            branch=(branch := self.branch) and _safe(branch),
            model=(model := self.model) and _safe(model),
            doing=_safe(doing(rows_of(history, session), work)),
            work=work,
            started=(self.start or history.headline(self.first)).time,
            spending=self.spending,
            context=self.context,
            events=len(session.events),
            failures=self.failures,
            subagents=tuple(map(of_subagent, history.hierarchy.children.get(session, ()))),
        )


@lru_cache(256)  # projects, branches and models repeat
def _safe(words: str) -> str:
    masked = mask_text(words)[0] if words else ""
    return masked if len(masked) <= _LONGEST else f"{masked[: _LONGEST - 1]}…"
