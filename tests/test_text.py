"""Text that has one width in every terminal, and JSON that every reader takes."""

import json

import pytest

from aep_tui.text import one_line, safe, safe_json, valid_json


@pytest.mark.parametrize(
    ("given", "in_a_row"),
    [
        ("⚠\ufe0f!", "⚠!"),
        ("👩\u200d👩\u200d👧", "👩👩👧"),
        ("🏃\U0001f3fd\u200d♀\ufe0f", "🏃♀"),
        ("\U0001f1e9\U0001f1ea", "DE"),
        ("1\ufe0f\u20e3", "1"),
        ("ශ්\u200dරී", "ශ්රී"),
        ("r\u200dm\u200c a\ufe0f\U000e0100", r"r\u200dm\u200c a\ufe0f\U000e0100"),
    ],
)
def test_a_row_simplifies_emoji_and_what_is_approved_spells_them_out(given, in_a_row):
    assert one_line(given) == in_a_row
    spelled = safe(given)
    assert spelled != given
    assert spelled.encode("ascii", "backslashreplace").decode("unicode_escape") == given


def test_a_non_joiner_stays_inside_a_persian_word():
    word = "می\u200cخواهم"
    assert one_line(word) == safe(word) == word


@pytest.mark.parametrize("spell", [valid_json, safe_json])
def test_what_only_a_lenient_reader_takes_is_made_valid(spell):
    line = b'{"a":NaN,"b":[-Infinity,1e3],"c":"NaN \\" \t\xff"}'
    parsed = json.loads(spell(line), parse_constant=pytest.fail)
    assert parsed == {"a": None, "b": [None, 1000], "c": 'NaN " \t\ufffd'}
