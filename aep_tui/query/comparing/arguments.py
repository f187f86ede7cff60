"""A call's arguments, without what would differ between any two sessions."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from operator import indexOf
from typing import Any

import orjson
from msgspec import Struct

from aep_tui.formats.registry import handles
from aep_tui.masking import mask_json
from aep_tui.model.reading.fingerprint import fingerprint
from aep_tui.model.reading.headline import content, is_withheld
from aep_tui.protocol.event import Record, dig, parse_time

_SESSION, _TIME = "<session>", "<time>"

_NAMES_AN_ID = re.compile("session|call|agent|run", re.IGNORECASE)
_TIMESTAMP = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?"
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_MAY_VARY = re.compile(rf"(?P<time>{_TIMESTAMP})|{_UUID}|\w{{6,}}")
_WORD = re.compile(rf"{_UUID}|\w+")
_TASK_FILE = re.compile(rf"(?<={_SESSION}/tasks/)\w+")
_DIGIT = re.compile(r"\d")
_SLACK_SECONDS = 60


class Arguments(Struct, frozen=True, gc=False):
    text: str | None = None
    """As JSON with its keys in order. None if they are withheld."""
    is_whole: bool = False
    digest: str | None = None
    as_sent: int | None = None
    """A hash: what is one session's folder or id may be written out in both."""

    @property
    def key(self) -> str:
        return (self.text if self.is_whole else self.digest or self.text) or ""

    def match(self, other: "Arguments") -> bool | None:
        """None if too much is withheld to tell."""
        if self.is_whole and other.is_whole:
            return self.text == other.text or self.as_sent == other.as_sent
        if self.digest and other.digest:
            return self.digest == other.digest
        are_redacted = self.text and other.text and not (self.is_whole or other.is_whole)
        return False if are_redacted and self.text != other.text else None


class Particulars:
    """One side's folders, ids and times."""

    def __init__(
        self,
        folders: Collection[str],
        names: Sequence[str],
        call_ids: Collection[str],
        during: tuple[float, float] | None,
    ) -> None:
        """`names` are those of its sessions and runs, with that of the top session first."""
        # A subagent's name is its id with a word before it.
        self._ids = {*names, *call_ids, *(re.sub("^[a-z]+-", "", name) for name in names)}
        self._top, self._during, self._handles = names[0], during, handles()
        self._used: dict[str, None] = {}
        """The ids that the session in hand has used, with the latest last."""
        self._used_by: dict[object, dict[str, None]] = {}
        paths = {folder.rstrip("/") for folder in folders} - {""}
        flattened = {re.sub(r"[\W_]", "-", path) for path in paths}  # as the name of a folder
        compound = {name for name in names if _is_distinct(name) and not _WORD.fullmatch(name)}
        self._folder = _any_of(paths | flattened, r"[\w.-]")
        self._name = _any_of(compound, r"[^\W_]")

    def arguments(self, request: Record, tool: str) -> Arguments:
        """Give it each session's calls in order."""
        sent, digest = content(request, "args"), dig(request, "data", "args_digest")
        digest = _spelled(digest) if digest else None
        if sent is None and (digest or is_withheld(request)):
            return Arguments(digest=digest)
        is_whole = (
            sent is None
            or dig(request, "data", "args") is not None
            or fingerprint({"type": request["type"], "data": {"args_redacted": sent}}) is not None
        )
        self._used = self._used_by.setdefault(request.get("session"), {})
        if isinstance(sent, dict):
            if "command" in sent:  # a model words this anew each time
                sent = {key: value for key, value in sent.items() if key != "description"}
            if (handle := self._handles.get(tool)) in sent:
                sent = sent | {handle: self._id(str(sent[handle]))}
        sent = {} if sent is None else sent
        return Arguments(_spelled(self._neutral(sent)), is_whole, digest, hash(_spelled(sent)))

    def _id(self, name: str) -> str:
        """Counted back from the latest, so that one more on a side does not shift all the rest."""
        if name == self._top:
            return _SESSION
        used = self._used
        back = indexOf(reversed(used), name) + 1 if name in used else None
        used[name] = used.pop(name, None)
        return "<new id>" if back is None else f"<id {back} back>"

    def _neutral(self, value: object, key: str = "") -> object:
        if isinstance(value, str):
            is_id = value in self._ids and _NAMES_AN_ID.search(key)
            return self._id(value) if is_id else self._words(value)
        if isinstance(value, dict):  # a patch has paths for keys
            return {self._folder.sub(".", k): self._neutral(v, k) for k, v in value.items()}
        return [self._neutral(item, key) for item in value] if isinstance(value, list) else value

    def _words(self, text: str) -> str:
        """By line, since most of a file's have no digit and can be passed over."""
        return "\n".join(map(self._line, self._folder.sub(".", text).split("\n")))

    def _line(self, text: str) -> str:
        if not _DIGIT.search(text):
            return text
        text = _MAY_VARY.sub(self._word, self._name.sub(lambda name: self._id(name[0]), text))
        return _TASK_FILE.sub(lambda task: self._id(task[0]), text) if _SESSION in text else text

    def _word(self, match: re.Match[str]) -> str:
        """A time counts as the session's own only if it fell while that was at work."""
        if self._during and match["time"] and (time := parse_time(match[0])):
            began, ended = self._during
            return _TIME if began - _SLACK_SECONDS <= time <= ended + _SLACK_SECONDS else match[0]
        return self._id(word) if (word := match[0]) in self._ids and _is_distinct(word) else word


@lru_cache(64)
def masked(arguments: Arguments) -> Any:
    """They are compared as they are, but shown only so."""
    return json.loads(mask_json((arguments.text or "null").encode())[0])


def differences(
    a: object, b: object, path: str = ""
) -> Iterator[tuple[str, str | None, str | None]]:
    """Each field that differs, with its text on each side that has it."""
    if isinstance(a, dict) and isinstance(b, dict):
        for key in sorted(a.keys() | b.keys()):
            yield from differences(a.get(key, ...), b.get(key, ...), f"{path}.{key}".lstrip("."))
    elif isinstance(a, str) and isinstance(b, str):
        yield from [(path, a, b)] if a != b else []
    elif (texts := [None if one is ... else _spelled(one) for one in (a, b)])[0] != texts[1]:
        yield path, texts[0], texts[1]


def _is_distinct(name: str) -> bool:
    """A session may be called `main` or `1`, and so may much else."""
    return len(name) >= 6 and bool(_DIGIT.search(name))


def _any_of(texts: Collection[str], letter: str) -> re.Pattern[str]:
    """With no `letter` on either side. A pattern that begins with plain text is far quicker."""
    longest_first = map(re.escape, sorted(texts, key=len, reverse=True))
    choices = "|".join(f"{text}(?<!{letter}{text})(?!{letter})" for text in longest_first)
    return re.compile(choices or r"\A(?!)")


def _spelled(value: object) -> str:
    try:
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()
    except orjson.JSONEncodeError:  # half a surrogate pair, or a huge integer
        return json.dumps(value, sort_keys=True)
