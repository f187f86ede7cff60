"""The quick look at an event never passes what the full one would fault."""

import copy
import json
from itertools import product

from support.strategies import SAMPLES, places

from aep_tui.protocol.faults import Sieve, faults

SIEVE = Sieve()
ODD = [None, True, -1, 1.5, "", "x y\n", "a:b", [], [{"id": "a", "type": "select"}], {}, 10**400]
ADDED = [
    *(
        {name: value}
        for name in ("seq", "session", "run", "Bad", "extra")
        for value in (1, "a", [])
    ),
    *({"type": name} for name in ("agent.health", "control.pause", "run.failed", "x.a.b", "a.b")),
]


def variants(event):
    yield from (event | added for added in ADDED)
    for name, value in product(("cost", "fields", "duration_ms"), ODD):
        yield event | {"data": event.get("data", {}) | {name: value}}
    for holder, key in list(places(event := copy.deepcopy(event))):
        kept = holder[key]
        for holder[key] in ODD:
            yield event
        if isinstance(holder, dict):
            del holder[key]
            yield event
        holder[key] = kept


def is_sure(event):
    return not SIEVE.doubtful(json.dumps(event).encode() + b"\n")


def test_whatever_is_sure_has_no_fault():
    one_of_each = {event["type"]: event for event in SAMPLES}.values()
    verdicts = [is_sure(odd) and list(faults(odd)) for e in one_of_each for odd in variants(e)]
    assert not any(verdicts)
    assert min(verdicts.count([]), verdicts.count(False)) > 500


def test_ordinary_events_are_sure():
    assert [e for e in SAMPLES if not is_sure(e) and "fields" not in e.get("data", ())] == []


def test_only_a_time_that_exists_is_sure():
    days = [f"2027-{month:02}-{day:02}" for month in range(14) for day in range(33)]
    clocks = ["23:59:59.5+01:00", "24:00:00Z", "00:60:00Z", "00:00:60Z", "00:00:00+24:00"]
    events = [SAMPLES[0] | {"time": f"{day}T{clock}"} for day, clock in product(days, clocks)]
    sure = list(filter(is_sure, events))
    assert (len(sure), [fault for event in sure for fault in faults(event)]) == (365, [])


def test_each_line_of_a_block_is_judged_by_itself():
    good = SAMPLES[0]
    odd = [{"time": f"{good['time']}\n{good['time']}"}, {"source": "a b"}, {"Bad": 1}]
    retyped = json.dumps(good)[:-1] + ', "type": "Bad"}'
    for line in (*(json.dumps(good | change) for change in odd), retyped):
        text = "".join(f"{one}\n" for one in (json.dumps(good), line, json.dumps(good)))
        assert SIEVE.doubtful(text.encode()) == [1]
