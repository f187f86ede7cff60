"""A session's work and spending, by when it happened and the model that it went to."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from itertools import groupby, pairwise
from operator import attrgetter

from aep_tui.model.brief import QUARTER_HOUR, Share
from aep_tui.model.cost import bills
from aep_tui.model.cost.split import Split
from aep_tui.model.journal import NEVER
from aep_tui.model.reading.history import History
from aep_tui.model.session import Kind, Session
from aep_tui.model.spending import Spending
from aep_tui.model.storage.ledger import Account, Charge
from aep_tui.model.storage.run import FAILED, SPAN, StoredRun
from aep_tui.model.usage import NOTHING
from aep_tui.protocol.event import parse_time

_Key = tuple[int | None, str | None]
"""A quarter of an hour, and a model."""
_UNKNOWN: _Key = None, None
_NO_ACCOUNT = Account()
_NONE = Spending()
_NOT_CALLS = bytes(range(SPAN, 256))


def shares_of(
    history: History, session: Session, done: float
) -> Generator[float, None, list[Share]]:
    """They add up to its own figures, which leave out its subagents'."""
    timeline, upto = history.timeline(session), history.upto
    sharer, own = _Sharer(history, session), timeline.own
    whole, usage = sharer.spent(own), timeline.usage(upto)
    if usage.costs:  # as in the session's bill
        whole.drop_estimates()
    runs = [run for run in timeline.runs.values() if run.first < upto]
    for run in runs:
        spent = sharer.spent(run)
        end, used = sharer.end(run), run.usage(upto)
        if used.costs or end != _UNKNOWN:
            spent.settle(used, bills.run_bill(timeline, run, upto), end)
        whole.absorb(spent)
        yield done
    if usage is not NOTHING:
        whole.settle(usage, bills.session_bill(timeline, usage, upto), sharer.end(own))
    for run in [own, *runs] if session.kind is Kind.SESSION else ():
        sharer.count(run)
        yield done
    return sharer.shares(whole.spendings())


class _Sharer:
    def __init__(self, history: History, session: Session) -> None:
        self._journal, self._upto = history.journal, history.upto
        self._timeline = history.timeline(session)
        self._only_quarter: int | None = None
        """That of a short session, none of whose other events then need be read."""
        first = self._quarter(session.events[0])
        if session.in_order and first == self._quarter(history.latest(session)):
            self._only_quarter = first
        self._is_session = session.kind is Kind.SESSION
        self._runs: dict[_Key, int] = defaultdict(int)
        self._calls: dict[_Key, int] = defaultdict(int)
        self._failures: dict[_Key, int] = defaultdict(int)

    def spent(self, run: StoredRun) -> Split[_Key]:
        split: Split[_Key] = Split()
        for model, group in groupby(self._charges(run), attrgetter("model")):
            charges = list(group)
            indices = [charge.index for charge in charges]
            for quarter, low, high in self._stretches(indices, 0, len(indices)):
                split.charge((quarter, model), charges[low:high])
        return split

    def end(self, run: StoredRun) -> _Key:
        ends = [end for end in self._account(run).ends if end.index < self._upto]
        return (self._quarter(ends[-1].index), ends[-1].model) if ends else _UNKNOWN

    def count(self, run: StoredRun) -> None:
        """A run goes to the first model that it asked, and a call to the latest."""
        size, is_run = run.rows(self._upto), run.name is not None
        if not (size or is_run):
            return
        asked = (c for c in self._charges(run) if not (c.request and c.request.is_aside))
        firsts = [next(group) for _, group in groupby(asked, attrgetter("model"))]
        models = [charge.model for charge in firsts] or [self._model(run)]
        if is_run:
            self._runs[self._quarter(run.first), models[0]] += 1
        starts = sorted(bisect_left(run.heads, charge.index, hi=size) for charge in firsts[1:])
        for model, (start, stop) in zip(models, pairwise([0, *starts, size]), strict=True):
            for quarter, low, high in self._stretches(run.heads, start, stop):
                if calls := len(run.marks[low:high].translate(None, _NOT_CALLS)):
                    self._calls[quarter, model] += calls
                    self._failures[quarter, model] += self._failed(run, low, high)

    def shares(self, spent: dict[_Key, Spending]) -> list[Share]:
        """A session that has done nothing has an empty one, so as to be counted."""
        keys, own = [*{**self._runs, **self._calls, **spent}], self._timeline.own
        if self._is_session and not keys:
            keys = [(self._quarter(own.first), self._model(own))]
        tallies = self._runs, self._calls, self._failures
        return [Share(*key, spent.get(key, _NONE), *(t[key] for t in tallies)) for key in keys]

    def _account(self, run: StoredRun) -> Account:
        return self._timeline.circumstances.accounts.get(run.name, _NO_ACCOUNT)

    def _charges(self, run: StoredRun) -> list[Charge]:
        charges, upto = self._account(run).charges, self._upto
        return charges if upto == NEVER else [charge for charge in charges if charge.index < upto]

    def _model(self, run: StoredRun) -> str | None:
        mark = self._timeline.circumstances.at("model", min(run.end + 1, self._upto))
        return mark.value if mark else None

    def _failed(self, run: StoredRun, low: int, high: int) -> int:
        if self._upto == NEVER:
            return run.marks.count(FAILED, low, high)
        return sum(run.marks[n] == FAILED and run.ends[n] < self._upto for n in range(low, high))

    def _quarter(self, index: int) -> int | None:
        if self._only_quarter is not None:
            return self._only_quarter
        seconds = parse_time(self._journal.time(index))
        return None if seconds is None else int(seconds // QUARTER_HOUR)

    def _stretches(
        self, indices: Sequence[int], low: int, stop: int
    ) -> Iterator[tuple[int | None, int, int]]:
        """Events between two of one quarter are taken to be of it too, so that few are read."""
        last = self._quarter(indices[stop - 1]) if low < stop else None
        while low < stop:
            quarter, high = last if low + 1 == stop else self._quarter(indices[low]), stop
            if quarter != last:
                high = bisect_left(
                    indices, True, low + 1, stop - 1, key=lambda i: self._quarter(i) != quarter
                )
            yield quarter, low, high
            low = high
