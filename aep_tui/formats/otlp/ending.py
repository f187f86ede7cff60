"""How a run ended, as far as the spans that have come can tell."""

from collections.abc import Iterator

from aep_tui.formats.otlp.conventions import Failure, Role, Span
from aep_tui.formats.otlp.repeats import SLACK
from aep_tui.formats.thread import Tokens

_CANCELLING = ("CancelledError", "KeyboardInterrupt", "AbortError", "GraphInterrupt")


def ancestors(span: Span, spans: dict[str, Span]) -> Iterator[Span]:
    """Nearest first. Bad input may make a circle."""
    for _ in spans:
        if (parent := spans.get(span.parent)) is None:
            return
        yield (span := parent)


def is_all_in_agents(spans: dict[str, Span]) -> bool:
    """Whether every call belongs to an agent that has ended. One that is nested in another fails
    this, since a model outside it asked for it."""
    agents = {span.id for span in spans.values() if span.role is Role.AGENT}
    calls = (span for span in spans.values() if span.role in (Role.MODEL, Role.TOOL))
    return bool(agents) and all(
        any(above.id in agents for above in ancestors(call, spans)) for call in calls
    )


def conversation_in(ordered: list[Span], spans: dict[str, Span]) -> str:
    """That which a span around the work names. An agent that has yet to come between the two might
    name another, so some work must be linked to it, or to the root."""
    if naming := next((span for span in ordered if span.conversation), None):
        for span in ordered:
            line = () if span.role is Role.OTHER else (span, *ancestors(span, spans))
            if any(above is naming or above.is_root for above in line):
                return naming.conversation
    return ""


def failure_of(own: list[Span], spans: dict[str, Span]) -> Failure | None:
    """The last that the run did not get over, though its root may say that all is well. What fails
    in a tool is the tool's failure."""
    failed = [span for span in own if span.failure and span.role is not Role.TOOL]
    if not failed:
        return None
    ids, has_agent = {span.id for span in own}, any(span.role is Role.AGENT for span in own)
    calls = (span for span in own if span.role in (Role.MODEL, Role.TOOL) and not span.failure)
    worked = max((span.end for span in calls), default=0)
    for span in sorted(failed, key=lambda span: (span.end, span.id), reverse=True):
        above = [one.role for one in ancestors(span, spans) if one.id in ids]
        is_outermost = span.role is Role.AGENT and span.is_root
        counts = span.role is not Role.OTHER or (span.is_root and not has_agent)
        if counts and Role.TOOL not in above and (is_outermost or worked <= span.end + SLACK):
            return span.failure
    return None


def type_of(failure: Failure | None) -> str:
    if failure is None:
        return "run.finished"
    return "run.cancelled" if failure.type.endswith(_CANCELLING) else "run.failed"


def agents_tokens(own: list[Span], spans: dict[str, Span]) -> Tokens:
    """What its outermost agents say that they used."""
    stating = {span.id: span for span in own if span.role is Role.AGENT and any(span.tokens)}
    outermost = (
        span.tokens
        for span in stating.values()
        if not any(above.id in stating for above in ancestors(span, spans))
    )
    return tuple(map(sum, zip(*outermost, strict=True)))
