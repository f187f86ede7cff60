"""What a table would show of some events."""

from aep_tui.model.reading.facts import Facts
from aep_tui.model.reading.moment import Moment
from aep_tui.model.store import Store
from support.events import load


def facts(data):
    """Of the first session."""
    store = data if isinstance(data, Store) else load(data)
    (moment := Moment(store)).update(store.sessions)
    return Facts(moment, store.sessions[0])


def over_time(data, read):
    """Each value that a fact has had, as a replay shows them."""
    shown, values = facts(data), []
    for upto in range(1, shown.history.journal.end + 1):
        shown.history.upto = upto
        if values[-1:] != [value := read(shown)]:
            values.append(value)
    return values


def dollars(data):
    return dict(facts(data).spending.costs).get("USD")


def used(inputs, outputs=0, model=None, cached=None, cost=None):
    data = {
        "gen_ai.usage.input_tokens": inputs,
        "gen_ai.usage.output_tokens": outputs,
        "gen_ai.usage.cache_read.input_tokens": cached,
        "gen_ai.request.model": model,
        "cost": cost and {"currency": "USD", "total": cost},
    }
    return {key: value for key, value in data.items() if value is not None}
