"""One call that is told by several spans, as when two instrumentations see it, counts once."""

from collections import defaultdict

from aep_tui.formats.otlp.conventions import NO_TOKENS, Span
from aep_tui.formats.thread import Tokens

SLACK = 1000
"""Microseconds: some clocks start a span on a whole millisecond."""


class Repeats:
    """Of one trace. Whichever span of a call comes first is counted, so none has to wait."""

    def __init__(self, spans: dict[str, Span]) -> None:
        self._spans = spans
        self._children = defaultdict[str, list[Span]](list)
        self._alike = defaultdict[Tokens, list[list[Span]]](list)
        """The spans of each call, by its input and output."""

    def take(self, span: Span) -> tuple[list[Span], Tokens]:
        """The earlier spans of the same call, and the tokens that this one adds to theirs."""
        inner = [one for one in self._children.get(span.id, ()) if one.role is span.role]
        siblings, outer = self._children[span.parent], self._spans.get(span.parent)
        tokens = _beyond(span.tokens, inner)
        if outer and outer.role is span.role and outer is not span:
            # It has been counted for all that it holds, which may be several calls.
            left = _beyond(outer.tokens, [one for one in siblings if one.role is span.role])
            tokens = tuple(max(a - b, 0) for a, b in zip(tokens, left, strict=True))
            inner.append(outer)
        siblings.append(span)
        if span.tokens is NO_TOKENS:
            return inner, NO_TOKENS
        # The spans between two of a call may not have come yet.
        calls = self._alike[span.tokens[:2]]
        for call in reversed(calls):
            if all(one.scope != span.scope and _are_nested(one, span) for one in call):
                call.append(span)
                return call[:-1], NO_TOKENS
        calls.append([span])
        return inner, tokens


def _beyond(tokens: Tokens, spans: list[Span]) -> Tokens:
    for span in spans:
        tokens = tuple(max(a - b, 0) for a, b in zip(tokens, span.tokens, strict=True))
    return tokens


def _are_nested(one: Span, other: Span) -> bool:
    outer, inner = (one, other) if one.end - one.start > other.end - other.start else (other, one)
    return outer.start - SLACK <= inner.start < outer.end and inner.end <= outer.end + SLACK
