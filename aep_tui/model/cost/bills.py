"""A run's or a session's tokens at their models' prices."""

from bisect import bisect_left
from collections.abc import Iterable
from operator import attrgetter

from msgspec.structs import replace

from aep_tui.model.cost.prices import CURRENCY, tariff
from aep_tui.model.journal import NEVER
from aep_tui.model.spending import Spending
from aep_tui.model.storage.ledger import Account, Bill, Charge
from aep_tui.model.storage.run import StoredRun
from aep_tui.model.storage.timeline import Timeline
from aep_tui.model.usage import Usage

_BLOCK = 32
_NONE = Bill()
_index = attrgetter("index")


def of_run(timeline: Timeline, run: StoredRun, upto: int) -> Spending:
    return spending(run.usage(upto), run_bill(timeline, run, upto))


def of_session(timeline: Timeline, upto: int) -> Spending:
    usage = timeline.usage(upto)
    return spending(usage, session_bill(timeline, usage, upto))


def session_bill(timeline: Timeline, usage: Usage, upto: int) -> Bill:
    ledger = timeline.circumstances
    if not ledger.last_read or ledger.last_read[0] != (upto, ledger.entries):
        ledger.last_read = (upto, ledger.entries), _sum_up(timeline, usage, upto)
    return ledger.last_read[1]


def carry(earlier: Timeline, timeline: Timeline) -> None:
    """Leave in the earlier timeline, for the new one to inherit, what the evicted events told."""
    before, after = earlier.circumstances, timeline.circumstances
    before.kept = {fact: marks[-1] for fact, marks in before.marks.items()}
    after.plan = before.plan
    after.recall_models(before)
    for name, account in before.accounts.items():
        left = _itemised(after.accounts.get(name), NEVER)
        if name is None or name in timeline.runs:
            account.carried = _itemised(account, NEVER).plus(left, -1)
    for name in earlier.runs.keys() - timeline.runs.keys():
        before.gone = before.gone.plus(run_bill(earlier, earlier.runs[name], NEVER))
        before.accounts.pop(name, None)


def spending(usage: Usage, bill: Bill) -> Spending:
    if is_estimate := bill.priced > 0:
        usage += Usage(costs=((CURRENCY, bill.estimate),))
    tokens = usage.input_tokens, bill.cached, usage.output_tokens
    return Spending(*tokens, usage.costs, is_estimate, is_partial=bill.unpriced > 0)


def _sum_up(timeline: Timeline, usage: Usage, upto: int) -> Bill:
    own = timeline.circumstances.accounts.get(None)
    bill = _itemised(own, upto)
    if usage.costs:  # tokens that are told of outside the runs may be what their costs are for
        bill = replace(bill, estimate=0, priced=0, unpriced=0)
    bill = bill.plus(timeline.circumstances.gone)
    for run in timeline.runs.values():
        if run.first < upto:
            bill = bill.plus(run_bill(timeline, run, upto))
    return _settled(bill, own, usage, upto) if own else bill


def run_bill(timeline: Timeline, run: StoredRun, upto: int) -> Bill:
    if (account := timeline.circumstances.accounts.get(run.name)) is None:
        return _NONE
    bill = _itemised(account, upto)
    return _settled(bill, account, run.usage(upto), upto) if account.ends or bill.paid else bill


def _settled(bill: Bill, account: Account, usage: Usage, upto: int) -> Bill:
    """An end's totals overrule the sum of the other events, and a reported cost any estimate."""
    ends = [end for end in account.ends if end.index < upto]
    is_paid = bill.paid > 0 or any(end.is_paid for end in ends)
    inputs, outputs = usage.input_tokens or 0, usage.output_tokens or 0
    reads = [end.read for end in ends if end.read is not None]
    if ends and ((inputs, outputs) != (bill.input, bill.output) or (reads and not bill.cached)):
        if reads or inputs < bill.input or outputs < bill.output:
            bill = _NONE
        is_paid = is_paid or bool(usage.costs)
        rest = replace(
            ends[-1],
            input=inputs - bill.input,
            output=outputs - bill.output,
            read=sum(reads) if reads else None,
            written=sum(end.written for end in ends),
            is_paid=is_paid,
        )
        bill = add(bill, [rest])
    return Bill(bill.input, bill.output, bill.cached) if is_paid else bill


def _itemised(account: Account | None, upto: int) -> Bill:
    if account is None:
        return _NONE
    charges = account.charges
    count = len(charges) if upto == NEVER else bisect_left(charges, upto, key=_index)
    if count < _BLOCK:
        return add(account.carried, charges[:count])
    blocks = count // _BLOCK
    sums = account.sums = account.sums or []
    for start in range(len(sums) * _BLOCK, blocks * _BLOCK, _BLOCK):
        sums.append(add(sums[-1] if sums else _NONE, charges[start : start + _BLOCK]))
    return add(account.carried.plus(sums[blocks - 1]), charges[blocks * _BLOCK : count])


def add(bill: Bill, charges: Iterable[Charge]) -> Bill:
    inputs, outputs, cached, estimate = bill.input, bill.output, bill.cached, bill.estimate
    priced, unpriced, paid = bill.priced, bill.unpriced, bill.paid
    for charge in charges:
        inputs += charge.input
        outputs += charge.output
        if charge.read is not None and 0 <= charge.read <= charge.input:
            cached = (cached or 0) + charge.read
        if charge.is_paid:
            paid += 1
        elif (price := _price(charge)) is None:
            unpriced += charge.input + charge.output
        else:
            priced += charge.input + charge.output
            estimate += price
    return Bill(inputs, outputs, cached, estimate, priced, unpriced, paid)


def _price(charge: Charge) -> float | None:
    read, written, request = charge.read or 0, charge.written, charge.request
    fresh = charge.input - read - written
    # A sum over requests may be far longer than any of them, so it gets the short ones' rates.
    size, hour, service = 0, 0, ""
    if request:
        size, hour, service = request.size or charge.input, request.cache_write_1h, request.service
    if not (charge.model and fresh >= 0 and read >= 0 and 0 <= hour <= written):
        return None
    for rates in tariff(charge.model, service, charge.day):
        if size > rates.above:
            return (
                fresh * rates.input
                + charge.output * rates.output
                + read * rates.cache_read
                + (written - hour) * rates.cache_write
                + hour * rates.cache_write_1h
            ) / 1e6
    return None
