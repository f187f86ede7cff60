"""What a table shows of a session beside its state. None of it reads the journal."""

from typing import Any, NamedTuple, cast

from msgspec import Struct

from aep_tui.model.cost import bills, prices
from aep_tui.model.journal import NEVER
from aep_tui.model.reading.history import History
from aep_tui.model.reading.rows import Run, rows_of
from aep_tui.model.session import Session
from aep_tui.model.spending import Spending
from aep_tui.model.storage.circumstances import Circumstances, Mark
from aep_tui.text import one_line


class Context(NamedTuple):
    tokens: int | None = None
    share: float | None = None
    """Of the model's window, if that is known."""


class Facts(Struct, frozen=True):
    """Its words are safe to show, but their secrets are not masked."""

    history: History
    session: Session

    @property
    def model(self) -> str | None:
        return self._words("model")

    @property
    def branch(self) -> str | None:
        return self._words("branch")

    @property
    def title(self) -> str | None:
        """One that the agent or the person gave it."""
        return self._words("title")

    @property
    def step(self) -> str:
        """Such as "2/5 Run the suite". A plan lapses with the run that last worked on it."""
        if not ((mark := self._mark("step")) and (task := mark.value)):
            return ""
        rows, upto = rows_of(self.history, self.session), self.history.upto
        run = rows.run(mark.about)
        if run is None or run.ending[0] != NEVER:
            return ""
        if any(mark.index < period.end < upto for period in rows.timeline.periods):
            return ""
        return one_line(f"{task.number}/{task.of} {task.title or ''}".strip())

    @property
    def context(self) -> float | None:
        """How full it is, from 0 to 1."""
        return self.context_size.share

    @property
    def context_size(self) -> Context:
        return _context(self.history.timeline(self.session).circumstances, self.history.upto)

    @property
    def spending(self) -> Spending:
        """It leaves out its subagents'."""
        return bills.of_session(self.history.timeline(self.session), self.history.upto)

    def _mark(self, fact: str) -> Mark | None:
        return self.history.timeline(self.session).circumstances.at(fact, self.history.upto)

    def _value(self, fact: str) -> Any:
        return mark.value if (mark := self._mark(fact)) else None

    def _words(self, fact: str) -> str | None:
        return one_line(self._value(fact) or "") or None


def spending_of_run(run: Run) -> Spending:
    return bills.of_run(run.rows.timeline, run.stored, run.rows.history.upto)


def figures_of_run(run: Run) -> tuple[Spending, Context]:
    """What it spent, and the context that it left. A chart asks this of thousands at once."""
    known, upto, stored = run.rows.timeline.circumstances, run.rows.history.upto, run.stored
    if (account := known.accounts.get(stored.name)) is None:
        return spending_of_run(run), Context()
    charges = account.charges
    is_over = stored.end < upto and not (charges and charges[-1].index >= upto)
    version = stored.end, len(charges)
    if is_over and account.last_read and account.last_read[0] == version:
        return cast(tuple[Spending, Context], account.last_read[1])
    last = next((charge.index for charge in reversed(charges) if charge.index < upto), None)
    context = Context() if last is None else _context(known, last + 1, since=stored.first)
    figures = spending_of_run(run), context
    account.last_read = (version, figures) if is_over else account.last_read
    return figures


def _context(known: Circumstances, upto: int, since: int = 0) -> Context:
    mark, model = known.at("context", upto), known.at("model", upto)
    if not (mark and mark.value and mark.value > 0 and mark.index >= since):
        return Context()
    window = prices.window(model.value if model else "", mark.about)
    if not window or window < 0:
        return Context(mark.value)
    if mark.value > window:  # so the window is not this one, unless the agent has said that
        return Context(mark.value, 1.0 if mark.about else None)
    return Context(mark.value, mark.value / window)
