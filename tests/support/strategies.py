"""Hypothesis strategies: real records with anything at all put in some of their fields."""

import copy
import json

from hypothesis import strategies as st

from support.shared import ROOT

HOSTILE = "[/tmp] [@click=app.quit]x \x1b]52;c;aGk=\x07 \x1b[2J \x9b31m \u202egnp.exe \r\x00"
HOSTILE += " \ud83d 設定e\u0301"
SCALARS = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=8)
    | st.sampled_from([HOSTILE, 10**400, 1e308, "0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z"])
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["id", "type", "name", "text"]), inner, max_size=2)
    ),
    max_leaves=4,
)
SAMPLES = [
    json.loads(line)
    for path in sorted(ROOT.glob("samples/*.jsonl"))
    for line in path.read_bytes().splitlines()
]


def places(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@st.composite
def damaged(draw, records, most=12):
    start = draw(st.integers(0, len(records) - 1))
    chosen = copy.deepcopy(records[start : start + most])
    spots = [spot for record in chosen for spot in places(record)]
    for _ in range(draw(st.integers(1, 25))):
        holder, key = spots[draw(st.integers(0, len(spots) - 1))]
        holder[key] = draw(VALUES)
    return chosen


def odd_events():
    return damaged(SAMPLES)
