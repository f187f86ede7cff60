"""What counts as an answer to a request."""

import pytest
from support.events import EVERY_FIELD, OPTIONS, Agent

from aep_tui.errors import UsageError
from aep_tui.protocol.question import Question

FORM = Question.of(Agent().ask(kind="form", options=None, fields=EVERY_FIELD))
GOOD = {"name": "web", "size": 1, "fast": False, "db": "sqlite", "zones": ["a", "c"]}


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"name": ""}, "Name is required"),
        ({"name": 1}, "must be text"),
        ({"size": 0}, "at least 1"),
        ({"size": 9.5}, "at most 9"),
        ({"size": float("nan")}, "must be a number"),
        ({"size": True}, "must be a number"),
        ({"fast": "no"}, "true or false"),
        ({"db": ["pg"]}, "one choice"),
        ({"zones": "a"}, "a list of choices"),
        ({"zones": ["a", "z"]}, "among a, b, c"),
        ({"colour": "red"}, "no field colour"),
    ],
)
def test_one_wrong_value_spoils_a_form(change, why):
    FORM.check({"values": GOOD})
    with pytest.raises(UsageError, match=why):
        FORM.check({"values": GOOD | change})


def test_an_id_that_two_options_share_is_no_answer():
    question = Question.of(Agent().ask(options=[*OPTIONS, {"id": "allow", "label": "Always"}]))
    question.check({"option": "deny"})
    with pytest.raises(UsageError, match="Two options"):
        question.check({"option": "allow"})
