"""One call that is told by several spans, as when two instrumentations see it, counts once."""

from collections import defaultdict

from aep_tui.formats.otlp.conventions import NO_TOKENS, Span
from aep_tui.formats.thread import Tokens

SLACK = 1000
"""Microseconds: some clocks start a span on a whole millisecond."""
_MOST_ALIKE = 500


class Repeats:
    """Of one trace. Whichever span of a call comes first is counted, so none has to wait."""

    def __init__(self, spans: dict[str, Span]) -> None:
        self._spans = spans
        self._children = defaultdict[str, list[Span]](list)
        self._alike = defaultdict[Tokens, list[list[Span]]](list)
        """The spans of each call, by its input and output."""

    def take(self, span: Span) -> tuple[list[Span], Tokens]:
        """The earlier spans of the same call, and the tokens that this one adds to theirs."""
        related = [one for one in self._children.get(span.id, ()) if one.role is span.role]
        tokens = _less(span.tokens, [one.tokens for one in related if not _are_twins(one, span)])
        siblings, outer = self._children[span.parent], self._spans.get(span.parent)
        if outer and outer.role is span.role and outer is not span:
            related.append(outer)
            if not _are_twins(outer, span):  # it was counted for all that it holds
                held = [one.tokens for one in siblings if one.role is span.role]
                tokens = _less(tokens, [_less(outer.tokens, held)])
        siblings.append(span)
        if span.tokens is not NO_TOKENS:
            calls = self._alike[span.tokens[:2]]
            for call in calls:
                if all(_are_twins(one, span) for one in call):
                    call.append(span)
                    return related + call[:-1], NO_TOKENS
            calls.append([span])
            del calls[:-_MOST_ALIKE]
        return related, tokens


def _less(tokens: Tokens, counted: list[Tokens]) -> Tokens:
    for each in counted:
        tokens = tuple(max(a - b, 0) for a, b in zip(tokens, each, strict=True))
    return tokens


def _are_twins(one: Span, other: Span) -> bool:
    """This needs no link between them, since the spans that would make it may not have come."""
    if one.scope == other.scope or one.tokens[:2] != other.tokens[:2]:
        return False
    outer, inner = (one, other) if one.end - one.start > other.end - other.start else (other, one)
    return outer.start - SLACK <= inner.start < outer.end and inner.end <= outer.end + SLACK
