"""The filter language: `agent:coder tool:Bash,Edit -state:done "some text"`, or attr-match."""

import fnmatch
import re
from collections.abc import Callable
from operator import itemgetter

from aep_tui.errors import UsageError
from aep_tui.model.state import OF_SESSIONS, State, announced
from aep_tui.protocol import attr_match, codec
from aep_tui.protocol.attr_match import bad_filter
from aep_tui.protocol.event import SEVERITIES, Record, dig
from aep_tui.query.finding.search import Needle
from aep_tui.text import one_line

FACTS = ("project", "host", "model", "branch", "news")
"""These are said of a session at the top of the tree, and not of any event."""
KEYS = ("agent", "session", *FACTS, "run", "type", "state", "severity", "tool", "text")

_JUDGED, _VETO, _HIGHEST_BIT = 1, 2, 2**15
_TERM = re.compile(r'(-?)(?:(\w+)(?:>=|[:=]))?(?:"([^"]*)"|(\S*))')
_STATE_WORDS = {state.value: state for state in State} | {
    "open": State.RUNNING,
    "pending": State.WAITING,
    "completed": State.DONE,
    "finished": State.DONE,
    "resolved": State.DONE,
}


class Filter:
    """Every term must hold. A term holds if any of its values does."""

    def __init__(self, text: str, *, has_rows: bool = True) -> None:
        """Raises UsageError, naming the key at fault. Without rows, any state is a session's."""
        self._has_rows = has_rows
        self.text = text.strip()
        self.states = set(State)
        self.of_sessions: list[tuple[str, attr_match.Test, bool]] = []
        """Terms about facts, and about states that only a session has: each with its key, and
        whether it is negated."""
        self.picks_sessions = True
        """Whether it says only which sessions to show, and nothing about their insides."""
        self._terms: list[tuple[Needle | attr_match.Test, int]] = []
        """Each with its bit in a verdict."""
        self.passing = _JUDGED
        """The verdict in which every term holds, and no `-term`. `state` is the row's matter."""
        if self.text.startswith("{"):
            self._read_attr_match()
        else:
            self._read_terms()

    @property
    def picks_states(self) -> bool:
        return len(self.states) < len(State)

    def verdict(self, line: bytes) -> int:
        """Which terms an event matches, as bits. Those of a row's events are ORed together."""
        verdict, event = _JUDGED, None
        for term, bit in self._terms:
            if isinstance(term, Needle):
                verdict |= bit * term.is_in(line)
            else:
                verdict |= bit * term(event := event or codec.parse(line))
        return verdict

    def admits(self, line: bytes) -> bool:
        return self.verdict(line) == self.passing

    def admits_session(self, fact: Callable[[str], object]) -> bool:
        return all(test({key: fact(key)}) != negated for key, test, negated in self.of_sessions)

    def admits_alone(self, line: bytes) -> bool:
        """Where there are no rows, an event's state is the one that it announces."""
        return self.admits(line) and (
            not self.picks_states or announced(codec.decode(line)) in self.states
        )

    def _read_attr_match(self) -> None:
        try:
            members = codec.parse(self.text.encode(errors="replace"))
        except (ValueError, RecursionError):
            raise UsageError("Bad filter: it begins with { but is not JSON.") from None
        tests = attr_match.compile_filter(members)
        self._require(lambda event: all(test(event) for test in tests))  # of one event
        self.picks_sessions = members.keys() <= {"agent", "session", "source"}

    def _read_terms(self) -> None:
        rest = self.text
        while rest:
            term = _TERM.match(rest)
            assert term
            minus, key, quoted, bare = term.groups()
            key, value = key or "text", bare if quoted is None else quoted
            if key not in KEYS:
                raise bad_filter(key, f"is not a key: use {', '.join(KEYS)}, or quote the text")
            if not value:
                raise bad_filter(key, "needs a value")
            if bare and bare.count('"') % 2:
                raise bad_filter(key, "has a quote that is not closed")
            self._add(key, [value] if quoted or key == "text" else value.split(","), bool(minus))
            rest = rest[term.end() :].lstrip()

    def _add(self, key: str, values: list[str], negated: bool) -> None:
        if key == "state":
            values = [_STATE_WORDS[word] for word in _among(key, values, list(_STATE_WORDS))]
        is_of_sessions = not self._has_rows or OF_SESSIONS.issuperset(values)
        if key in FACTS or (key == "state" and is_of_sessions):
            self.of_sessions.append((key, _glob_test(itemgetter(key), values), negated))
            return
        self.picks_sessions &= key in ("agent", "session")
        if key == "text":
            self._require(Needle(values[0]), negated)
        elif key == "state":
            named = set(map(State, values))
            self.states = self.states - named if negated else self.states & named
        else:
            if key == "severity":  # that level and above, as with any log
                lowest = min(map(SEVERITIES.index, _among(key, values, list(SEVERITIES))))
                values = list(SEVERITIES[lowest:])
            self._require(_glob_test(_READERS.get(key, lambda e: e.get(key)), values), negated)

    def _require(self, term: Needle | attr_match.Test, negated: bool = False) -> None:
        bit = _VETO if negated else _VETO << self.passing.bit_count()
        if bit > _HIGHEST_BIT:
            raise UsageError("Bad filter: it has more than 14 terms.")
        self.passing |= 0 if negated else bit
        self._terms.append((term, bit))


def _glob_test(read: Callable[[Record], object], globs: list[str]) -> attr_match.Test:
    # Only * is special: ids and names may well hold brackets.
    escaped = (re.sub(r"([?\[])", r"[\1]", glob) for glob in globs)
    matches = re.compile("|".join(map(fnmatch.translate, escaped)), re.IGNORECASE).match
    return lambda event: (value := read(event)) is not None and bool(matches(str(value)))


def _tool(event: Record) -> object:
    if not event["type"].startswith("tool."):
        return None
    return dig(event, "data", "tool", "name") or event.get("subject")


_READERS: dict[str, Callable[[Record], object]] = {
    "tool": _tool,
    "severity": lambda event: event.get("severity") or "info",
}


def _among(key: str, values: list[str], known: list[str]) -> list[str]:
    if unknown := [value for value in values if value.lower() not in known]:
        raise bad_filter(
            key, f"has no value {one_line(unknown[0], 40)}: use {', '.join(known[: len(State)])}"
        )
    return [value.lower() for value in values]
