"""`tail` takes short cuts to each line, and must come to what the screen shows."""

import json
from itertools import product

from support.strategies import SAMPLES

from aep_tui.cli.tail import _when
from aep_tui.model.reading.headline import Headline, summary_of
from aep_tui.protocol import codec
from aep_tui.protocol.event import parse_time
from aep_tui.text import clock


def test_a_time_is_shown_alike_however_it_is_spelled():
    seconds = ["2027-03-28T00:59:59", "2027-03-28t01:00:00", "20270328T005959", "1969-01-01", "x"]
    fractions = ["", ".", ".5", ".25", ".007", ".9999999", ".1234567890", ",250", ".\u0661\u066223"]
    zones = ["Z", "z", "", "+05:30", "-0100", "+01", " UTC"]
    for *parts, utc in product(seconds, fractions, zones, (True, False)):
        time = "".join(parts)
        assert _when(time, utc) == clock(parse_time(time), utc=utc, date=True), time


def test_a_summary_is_the_headlines():
    payloads = [None, "text", {"status": {"code": 2}}, {"status": "partial"}, {"args": [1, None]}]
    calls = [
        SAMPLES[0] | {"type": kind, "data": data}
        for kind, data in product(("tool.requested", "tool.completed"), payloads)
    ]
    for line in (json.dumps(event).encode() for event in (*SAMPLES, *calls)):
        assert summary_of(line, codec.decode(line)) == Headline.of(line).summary
