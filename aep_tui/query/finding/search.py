"""Finding text in events: in their values as a person reads them, however JSON spelled them."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator

from aep_tui.model.journal import Block, Journal
from aep_tui.pacing import Job
from aep_tui.protocol import codec

# Characters that no JSON writer escapes, so that a run of them can be found in the raw bytes.
_PLAIN = re.compile(r"[A-Za-z0-9 _.,:;!?@#$%^*()\[\]{}|~-]+")


def pattern_of(text: str) -> re.Pattern[str]:
    """Smart case: a capital letter in the text makes case matter."""
    return re.compile(f"({re.escape(text)})", re.IGNORECASE if text == text.lower() else 0)


class Needle:
    def __init__(self, text: str) -> None:
        self.text = text
        self._ignores_case = bool(pattern_of(text).flags & re.IGNORECASE)
        plain = max(_PLAIN.findall(text), key=len, default="")
        self._is_plain = plain == text
        # Only lines that hold a clue are parsed.
        self._clues = [plain.encode()] if plain else _spellings(text[0])
        self._lowers = self._ignores_case and plain.upper() != plain

    def is_in(self, line: bytes) -> bool:
        return self.may_be_in(line) and self._confirm(line)

    def may_be_in(self, json: bytes) -> bool:
        haystack = json.lower() if self._lowers else json
        return any(clue in haystack for clue in self._clues)

    def find(self, block: Block) -> list[int]:
        """The indices of the events that hold the text."""
        haystack, found = block.text.lower() if self._lowers else block.text, set()
        for clue in self._clues:
            end = 0
            while (position := haystack.find(clue, end)) >= 0:
                index, start, end = block.around(position)
                if index not in found and self._confirm(block.text[start:end]):
                    found.add(index)
        return sorted(found)

    def _confirm(self, line: bytes) -> bool:
        if self._is_plain and b"\\" not in line:
            return True
        if self.text.startswith('"') and self.text.encode(errors="replace") in line:
            return True  # somebody is looking for JSON itself, such as "seq":12
        text = "\0".join(_words(codec.parse(line)))
        if self._is_plain:  # "n" is not in "a\nb", but 12 is in {"seq":12}
            text += re.sub(r'"(?:[^"\\]++|\\.)*+"', '"', line.decode(errors="replace"))
        return self.text in (text.lower() if self._ignores_case else text)


def _spellings(character: str) -> list[bytes]:
    """One character in either case, raw or escaped."""
    forms = {character, character.upper()[0]}
    units = {form.encode("utf-16-be", "surrogatepass")[:2].hex() for form in forms}
    escapes = {b"\\u" + unit.encode() for unit in units | {unit.upper() for unit in units}}
    raw = {form.encode(errors="replace") for form in forms}
    return [*raw, *escapes, *([b"\\"] if character < " " else [])]


def _words(value: object) -> Iterator[str]:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict):
            pending += [*item, *item.values()]
        elif isinstance(item, list):
            pending += item


class Matches:
    """The events that something finds, kept up to date as the journal grows and sheds."""

    def __init__(self, journal: Journal, find: Callable[[Block], Iterable[int]]) -> None:
        self.indices = array("q")
        self._journal = journal
        self._find = find
        self._scanned = 0
        self._dropped = journal.end - len(journal)

    def scan(self) -> Job:
        journal, stop = self._journal, self._journal.end
        if (dropped := journal.end - len(journal)) != self._dropped:
            self._dropped, self.indices = dropped, journal.still_held(self.indices)
        for block in journal.blocks(self._scanned, stop):
            self.indices.extend(self._find(block))
            self._scanned = block.indices[-1] + 1
            yield self._scanned / stop

    def count(self, upto: int) -> int:
        return bisect_left(self.indices, upto)
