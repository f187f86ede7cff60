"""An answer being put together. It belongs to one request."""

from collections import defaultdict
from typing import Any

from aep_tui.editor import Editor
from aep_tui.formats.prompt import ALWAYS
from aep_tui.protocol.event import Record
from aep_tui.protocol.question import Choice, Field, Question

_YES_OR_NO = (Choice("true", "Yes"), Choice("false", "No"))


class Draft:
    """A form is walked field by field. Past the last field are the options, and sending."""

    def __init__(self, question: Question) -> None:
        self.question = question
        self.stop = 0
        self.is_typing = False
        self.has_lost_keys = False
        self.pointer: int | None = None
        """The choice that the arrow keys have reached."""
        self.picks: defaultdict[int, list[int]] = defaultdict(list)
        self.editors: defaultdict[int, Editor] = defaultdict(Editor)
        """These two are by stop."""

    @property
    def last_stop(self) -> int:
        return len(self.question.fields)

    @property
    def field(self) -> Field | None:
        return self.question.fields[self.stop] if self.stop < self.last_stop else None

    @property
    def editor(self) -> Editor:
        return self.editors[self.stop]

    @property
    def takes_words(self) -> bool:
        if self.field is None:
            return bool(self.question.options) or not self.question.fields
        return self.field.other or not self.choices(self.stop)

    @property
    def option(self) -> Choice | None:
        return next((self.question.options[n] for n in self.picks[self.last_stop]), None)

    @property
    def adds_rule(self) -> bool:
        return self.option is not None and self.option.id == ALWAYS

    def choices(self, stop: int) -> tuple[Choice, ...]:
        if stop == self.last_stop:
            return self.question.options
        field = self.question.fields[stop]
        return {"boolean": _YES_OR_NO, "select": field.choices}.get(field.type, ())

    def go(self, stop: int) -> None:
        self.stop, self.pointer = min(max(stop, 0), self.last_stop), None
        self.is_typing = self.takes_words and not self.choices(self.stop)

    def pick(self, number: int) -> None:
        """Picking twice undoes it only in a form, so that a held digit cannot flicker an option."""
        field, picks = self.field, self.picks[self.stop]
        if not 0 <= number < len(self.choices(self.stop)):
            picks[:] = picks if field else []  # never leave an earlier pick standing for this one
        elif field and number in picks:
            picks.remove(number)
        elif field and field.multi:
            picks.append(number)
        else:
            picks[:] = [number]
            if field:
                self.editors.pop(self.stop, None)
        self.pointer = number if 0 <= number < len(self.choices(self.stop)) else None

    def unpick(self) -> None:
        self.picks.pop(self.last_stop, None)

    def point(self, step: int) -> None:
        """Move among the choices, which is the way to those beyond the ninth."""
        if size := len(self.choices(self.stop)):
            self.pointer = (min(step, 0) if self.pointer is None else self.pointer + step) % size
            if not (self.field and self.field.multi) and self.pointer not in self.picks[self.stop]:
                self.pick(self.pointer)

    def begin_typing(self) -> None:
        self.is_typing = self.takes_words
        if self.is_typing and self.field and not self.field.multi:
            self.picks[self.stop].clear()

    def value(self, stop: int) -> Any:
        """A field's value, or None. What is not a number is left as text, for `fault` to name."""
        field, text = self.question.fields[stop], self.editors[stop].text
        picked = [self.choices(stop)[number].id for number in sorted(self.picks[stop])]
        if field.type == "boolean":
            return picked[0] == "true" if picked else None
        if field.type == "select":
            picked += [text] if text else []
            return (picked if field.multi else picked[0]) if picked else None
        if field.type == "number" and text.isascii() and "_" not in text:
            for convert in (int, float):
                try:
                    return convert(text)
                except ValueError:
                    continue
        return text or None

    def answer(self) -> Record:
        answer: Record = {}
        if self.option:
            answer["option"] = self.option.id
        if text := self.editors[self.last_stop].text:
            answer["text"] = text
        values = {field.id: self.value(stop) for stop, field in enumerate(self.question.fields)}
        given = {name: value for name, value in values.items() if value is not None}
        if given or (values and not self.option):
            answer["values"] = given
        return answer
