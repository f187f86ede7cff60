"""The model's responses. Each spans several records, which repeat its usage so far."""

from dataclasses import dataclass, field

from aep_tui.formats.claude_code.records import Block, Usage
from aep_tui.formats.shared import RANDOM_ID
from aep_tui.formats.thread import Thread, Tokens
from aep_tui.formats.values import text
from aep_tui.protocol.event import Record

_USUAL_WINDOW, _LONG_WINDOW = 200_000, 1_000_000


@dataclass(slots=True)
class Response:
    key: str
    """What its usage events' ids begin with."""
    request: object
    run: str | None
    tokens: Tokens = (0, 0, 0, 0)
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

    def spend(self, thread: Thread, tokens: Tokens, usage: Usage, model: str) -> None:
        """Only the growth is new. `tokens` are those that `usage` has `billed`."""
        before, size = self.tokens, 0
        if usage.iterations and len(usage.iterations) > 1:
            size = self._spend_aside(thread, usage.iterations, model)
        if tokens[0] > before[0] or tokens[1] > before[1]:
            now = growth = tokens
            if any(before):
                now = tuple(map(max, tokens, before))
                growth = tuple(map(int.__sub__, now, before))
            self.tokens, event_id = now, f"{self.key}/usage/{now[1]}"
            event_id = f"{event_id}/{now[0]}" if event_id in thread.event_ids else event_id
            request = _request(thread, usage, model, size or now[0], growth)
            thread.spend(event_id, growth, model or None, request)

    def _spend_aside(self, thread: Thread, parts: list[Usage], model: str) -> int:
        """Returns the size of the model's own last request, which is what its context holds."""
        size = 0
        for number, part in enumerate(parts):
            tokens = _tokens(part)
            if other := _other_model(part, model):
                request = _request(thread, part, other, tokens[0], tokens) | {"is_aside": True}
                thread.spend(f"{self.key}/aside/{number}", tokens, other, request)
            else:
                size = tokens[0]
        return size


def billed(usage: Usage, model: str) -> Tokens:
    """What went to this model. The totals leave out some of the `iterations`, such as a
    compaction's, and an advisor's, which go to another."""
    tokens = _tokens(usage)
    if usage.iterations and len(usage.iterations) > 1:
        sums = map(sum, zip(*map(_tokens, usage.iterations), strict=True))
        tokens = tuple(map(max, tokens, sums))
        for part in usage.iterations:
            if _other_model(part, model):
                tokens = tuple(map(int.__sub__, tokens, _tokens(part)))
    return tokens


def _other_model(part: Usage, model: str) -> str:
    named = text(part.model)
    if part.type == "advisor_message":
        return named or "advisor"
    return "" if named == model else named


def _request(thread: Thread, usage: Usage, model: str, size: int, growth: Tokens) -> Record:
    request: Record = {}
    if size != growth[0]:
        request["size"] = size
    if (
        growth[3]
        and usage.cache_creation
        and (hour := usage.cache_creation.ephemeral_1h_input_tokens)
    ):
        request["cache_write_1h"] = min(hour, growth[3])
    if usage.speed == "fast":
        request["service"] = "fast"
    # Nothing says which window is in use, until a request is too long for the usual one.
    if size > _USUAL_WINDOW and "claude" in model:
        thread.windows[model] = _LONG_WINDOW
    if model in thread.windows:
        request["window"] = thread.windows[model]
    return request


def _tokens(usage: Usage) -> Tokens:
    read, written = usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens or 0
    fresh, output = usage.input_tokens or 0, usage.output_tokens or 0
    return fresh + read + written, output, read, written
