"""The model's responses. Each spans several records, which repeat its usage so far."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from aep_tui.formats.claude_code.records import Block, Usage
from aep_tui.formats.shared import RANDOM_ID
from aep_tui.formats.thread import Thread, Tokens
from aep_tui.formats.values import text, whole
from aep_tui.protocol.event import Record

_ADVICE = "advisor_message"
_UNNAMED = "advisor"
_USUAL_WINDOW, _LONG_WINDOW = 200_000, 1_000_000


@dataclass(slots=True)
class Response:
    key: str
    """What its usage events' ids begin with."""
    request: object
    run: str | None
    tokens: Tokens = (0, 0, 0, 0, 0)
    calls: set[str] = field(default_factory=set)
    has_results: bool = False

    def goes_on_in(self, request: object, run: str | None, block: Block, tokens: Tokens) -> bool:
        """Whether a record with this one's message id is more of it. Gateways repeat those ids."""
        if run != self.run or (request and self.request and request != self.request):
            return False
        if not self.has_results or (request == self.request and RANDOM_ID.search(str(request))):
            return True
        # Calls run while the response is still coming, so after a result there may be more calls.
        return (
            block.type == "tool_use"
            and block.id not in self.calls
            and self.tokens[0] in (0, tokens[0])
            and self.tokens[1] <= tokens[1]
        )

    def spend(self, thread: Thread, bill: "Billed") -> None:
        """Only the growth is new."""
        tokens, before = bill.tokens, self.tokens
        if tokens[0] > before[0] or tokens[1] > before[1]:
            now = growth = tokens
            if any(before):
                now = tuple(map(max, tokens, before))
                growth = tuple(map(int.__sub__, now, before))
            self.tokens, event_id = now, f"{self.key}/usage/{now[1]}"
            event_id = f"{event_id}/{now[0]}" if event_id in thread.event_ids else event_id
            thread.spend(event_id, growth, bill.model, bill.request(thread, growth))
        for number, advice in enumerate(bill.advice):
            aside = advice.request(thread, advice.tokens) | {"is_aside": True}
            thread.spend(f"{self.key}/advice/{number}", advice.tokens, advice.model, aside)


@dataclass(slots=True)
class Billed:
    model: str | None
    tokens: Tokens
    """With, last, how much of what was written to cache is kept for an hour."""
    size: int
    """The input of the last request. Several may go to make one response."""
    is_fast: bool = False
    advice: "Sequence[Billed]" = ()

    @classmethod
    def of(cls, usage: Usage, model: str) -> "Billed":
        """The totals leave out some of the `iterations`: an advisor's, and a compaction's."""
        tokens = _tokens(usage)
        bill = cls(model or None, tokens, tokens[0], usage.speed == "fast")
        if len(iterations := usage.iterations or ()) > 1:
            asides = [part for part in iterations if part.type == _ADVICE]
            bill.advice = [cls.of(part, text(part.model) or _UNNAMED) for part in asides]
            if own := [_tokens(part) for part in iterations if part.type != _ADVICE]:
                bill.tokens = tuple(map(max, tokens, map(sum, zip(*own, strict=True))))
                bill.size = own[-1][0]
        return bill

    def request(self, thread: Thread, growth: Tokens) -> Record:
        request: Record = {}
        if self.size != growth[0]:
            request["size"] = self.size
        if growth[4]:
            request["cache_write_1h"] = growth[4]
        if self.is_fast:
            request["service"] = "fast"
        # Nothing says which window is in use, until a request is too long for the usual one.
        if self.size > _USUAL_WINDOW and "claude" in (self.model or ""):
            thread.windows[self.model] = _LONG_WINDOW
        if self.model in thread.windows:
            request["window"] = thread.windows[self.model]
        return request


def _tokens(usage: Usage) -> Tokens:
    read = whole(usage.cache_read_input_tokens)
    written = whole(usage.cache_creation_input_tokens)
    fresh, output = whole(usage.input_tokens), whole(usage.output_tokens)
    hour = whole(usage.cache_creation.ephemeral_1h_input_tokens) if usage.cache_creation else 0
    return fresh + read + written, output, read, written, hour if hour < written else written
