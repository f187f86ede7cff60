"""What an `attention.requested` asks, and what counts as an answer to it (AEP-0006, AEP-0008)."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from aep_tui.errors import UsageError
from aep_tui.protocol.event import Record, dig, parse_time
from aep_tui.text import one_line


class Choice(NamedTuple):
    id: str
    label: str


@dataclass(frozen=True)
class Field:
    id: str
    type: str
    label: str
    required: bool
    choices: tuple[Choice, ...]
    multi: bool
    other: bool
    """Whether free text may stand in for a choice."""
    low: float | None
    high: float | None

    @classmethod
    def of(cls, spec: Record) -> "Field":
        low, high = (v if type(v := spec.get(k)) in (int, float) else None for k in ("min", "max"))
        return cls(
            id=spec["id"],
            type=spec["type"] if spec.get("type") in ("number", "boolean", "select") else "string",
            label=str(spec.get("label") or spec["id"]),
            required=spec.get("required") is True,
            choices=_choices(spec.get("choices")),
            multi=spec.get("multi") is True,
            other=spec.get("other") is True,
            low=low,
            high=high,
        )

    def fault(self, value: Any) -> str | None:
        """What is wrong with a value for this field. None, as a value, is no value."""
        if value is None or value in ("", []):
            return "is required" if self.required else None
        if self.type == "select":
            return self._select_fault(value)
        if self.type == "number":
            return self._number_fault(value)
        if self.type == "boolean":
            return None if isinstance(value, bool) else "must be true or false"
        return None if isinstance(value, str) else "must be text"

    def is_typed(self, value: Any) -> bool:
        """Whether a valid value holds a person's words, rather than ids and numbers."""
        values = value if isinstance(value, list) else [value]
        return any(isinstance(v, str) and v not in dict(self.choices) for v in values)

    def _number_fault(self, value: Any) -> str | None:
        if not (type(value) is int or (type(value) is float and math.isfinite(value))):
            return "must be a number"
        if self.low is not None and value < self.low:
            return f"must be at least {self.low}"
        if self.high is not None and value > self.high:
            return f"must be at most {self.high}"
        return None

    def _select_fault(self, value: Any) -> str | None:
        if self.multi != isinstance(value, list):
            return "must be a list of choices" if self.multi else "must be one choice"
        for picked in value if self.multi else [value]:
            if not isinstance(picked, str) or not (self.other or picked in dict(self.choices)):
                return "must be among " + one_line(", ".join(dict(self.choices)))
        return None


@dataclass(frozen=True)
class Question:
    kind: str
    prompt: str | None
    """None where the capture level withheld it."""
    options: tuple[Choice, ...]
    fields: tuple[Field, ...]
    asked_at: float | None
    expires_at: float | None
    takes_commands: bool
    context: object

    @classmethod
    def of(cls, event: Record) -> "Question":
        kind, prompt, via = (dig(event, "data", key) for key in ("kind", "prompt", "respond_via"))
        return cls(
            kind=kind if isinstance(kind, str) else "other",
            prompt=None if prompt is None else str(prompt),
            options=_choices(dig(event, "data", "options")),
            fields=tuple(map(Field.of, _with_ids(dig(event, "data", "fields")))),
            asked_at=parse_time(event.get("time")),
            expires_at=parse_time(dig(event, "data", "expires_at")),
            takes_commands=via is None or "control" in (via if isinstance(via, list) else [via]),
            context=dig(event, "data", "context"),
        )

    @property
    def is_secret(self) -> bool:
        return self.kind == "auth"

    def has_expired(self, now: float) -> bool:
        return self.expires_at is not None and now >= self.expires_at

    def check(self, answer: Record) -> None:
        """Raise UsageError unless `answer` is one that the agent cannot take for another."""
        option, text, values = (answer.get(key) for key in ("option", "text", "values"))
        ids = [choice.id for choice in self.options]
        if option is not None and option not in ids:
            offered = f"its options are {one_line(', '.join(ids))}" if ids else "it has none"
            raise UsageError(f"That is not an option of this request: {offered}.")
        if option is not None and ids.count(option) > 1:
            raise UsageError(
                "Two options have this id, so the agent could not tell which you meant."
            )
        if values is not None:
            self.check_values(values)
        elif option is None and self.fields:
            raise UsageError("This request is a form, so it needs values.")
        # An agent may read the bare word "allow" as that option.
        if option is None and self.options and (text or values is None):
            raise UsageError("Pick an option; words can go with it.")
        if option is None and values is None and not text:
            raise UsageError("There is no answer to send yet.")

    def is_typed(self, answer: Record) -> bool:
        values = answer.get("values", {})
        return "text" in answer or any(f.is_typed(values.get(f.id)) for f in self.fields)

    def check_values(self, values: Record) -> None:
        if not self.fields:
            raise UsageError("This request is not a form, so it takes no values.")
        if unknown := values.keys() - {field.id for field in self.fields}:
            raise UsageError(f"This form has no field {one_line(min(unknown))}.")
        for field in self.fields:
            if fault := field.fault(values.get(field.id)):
                raise UsageError(f"{one_line(field.label)} {fault}.")


def _with_ids(items: object) -> list[Record]:
    listed = items if isinstance(items, list) else []
    return [item for item in listed if isinstance(dig(item, "id"), str)]


def _choices(items: object) -> tuple[Choice, ...]:
    if isinstance(items, list):
        items = [{"id": item} if isinstance(item, str) else item for item in items]
    return tuple(Choice(i["id"], str(i.get("label") or i["id"])) for i in _with_ids(items))
