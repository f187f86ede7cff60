"""Nothing that a terminal acts on or hides is shown as itself. Unicode's own data says which."""

import unicodedata

from aep_tui.text import safe

HIDING = {"BN", "B", "S", "LRE", "LRO", "RLE", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def test_every_control_direction_mark_and_invisible_character_is_spelled_out():
    unsafe = [
        character
        for character in map(chr, [*range(0x10000), *range(0xE0000, 0xE0080)])
        if (kind := unicodedata.category(character)) in ("Cc", "Cs", "Zl", "Zp")
        or (kind == "Cf" and unicodedata.bidirectional(character) in HIDING)
    ]
    assert [c for c in unsafe if not safe(f"a{c}b").isprintable()] == ["\n"]
