"""A draft says what was last picked or typed, and nothing else."""

import pytest
from support.events import EVERY_FIELD, Agent

from aep_tui.control.draft import Draft
from aep_tui.protocol.question import Question

SIZE, DATABASE = 1, 3


def form_at(stop, typed):
    draft = Draft(Question.of(Agent().ask(kind="form", options=None, fields=EVERY_FIELD)))
    draft.go(stop)
    draft.editor.insert(typed)
    return draft


def test_a_digit_that_is_no_option_leaves_no_earlier_pick_standing():
    draft = Draft(Question.of(Agent().ask()))
    draft.pick(0)
    assert draft.answer() == {"option": "allow"}
    draft.pick(2)
    assert draft.answer() == {}


@pytest.mark.parametrize(("typed", "value"), [("3", 3), ("2.5", 2.5), ("1_0", "1_0"), ("٣", "٣")])
def test_only_a_plain_number_is_taken_for_one(typed, value):
    assert form_at(SIZE, typed).value(SIZE) == value


def test_words_that_a_choice_replaced_do_not_come_back():
    draft = form_at(DATABASE, "sqlite")
    draft.pick(0)
    assert draft.value(DATABASE) == "pg"
    draft.pick(0)
    assert draft.value(DATABASE) is None
