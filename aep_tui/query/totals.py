"""What `summary` reports. Totals of inputs that have nothing in common can be added up."""

import time
from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from aep_tui.model.evicted import TALLIES
from aep_tui.model.reading.moment import Moment
from aep_tui.model.usage import NOTHING, Usage
from aep_tui.protocol.event import Record
from aep_tui.query.attention.queue import Queue

_OVERALL = ("events", "duplicates", "skipped", "sessions")


class Totals(Struct, gc=False):
    counts: dict[str, int]
    usages: list[Usage]
    """One for each session, since a sum of costs depends on how they are grouped."""
    waiting: list[Record]

    @classmethod
    def of(cls, moment: Moment) -> "Totals":
        store, counts = moment.store, moment.totals()
        counts.update(
            events=store.journal.end, duplicates=store.duplicates, skipped=store.skipped.count
        )
        usages = (moment.summary(session).usage for session in store.sessions)
        # A history has thousands of parts, few of which ask anything.
        asked = Queue(moment).pending(time.time()) if moment.open_requests() else []
        waiting = [
            {
                "id": pending.ask.id,
                "source": pending.ask.session.source,
                "agent": pending.ask.session.agent,
                "session": pending.ask.session.name,
                "time": moment.headline(pending.request.asked).event.time,
                "kind": pending.question.kind,
                "prompt": pending.question.prompt,
                "options": [option.id for option in pending.question.options],
                "over": pending.is_dead,
            }
            for pending in asked
        ]
        stated = {name: number for name, number in counts.items() if number}
        return cls(stated, [usage for usage in usages if usage is not NOTHING], waiting)


def report_of(parts: Iterable[Totals]) -> Record:
    counts, usages, waiting = Counter[str](), [], []
    for part in parts:
        counts.update(part.counts)
        usages += part.usages
        waiting += part.waiting
    report: Record = {name: counts[name] for name in _OVERALL}
    for tally in TALLIES:
        group, state = tally.split(".")
        report.setdefault(group, {})[state] = counts[tally]
    usage = Usage.total(usages)
    report["tokens"] = {"input": usage.input_tokens or 0, "output": usage.output_tokens or 0}
    report["cost"] = {currency: round(amount, 6) for currency, amount in usage.costs}
    report["waiting"] = sorted(waiting, key=lambda one: (one["time"], one["source"], one["id"]))
    return report
