"""The model's responses. Each spans several records, which repeat its usage so far."""

from dataclasses import dataclass, field

from aep_tui.formats.claude_code.records import Block, Usage
from aep_tui.formats.shared import RANDOM_ID
from aep_tui.formats.thread import Thread, Tokens
from aep_tui.formats.values import whole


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

    def spend(self, thread: Thread, tokens: Tokens) -> None:
        """Only the growth is new."""
        before = self.tokens
        if tokens[0] > before[0] or tokens[1] > before[1]:
            now = growth = tokens
            if any(before):
                now = tuple(map(max, tokens, before))
                growth = tuple(map(int.__sub__, now, before))
            self.tokens, event_id = now, f"{self.key}/usage/{now[1]}"
            thread.spend(
                f"{event_id}/{now[0]}" if event_id in thread.event_ids else event_id, growth
            )


def billed(usage: Usage) -> Tokens:
    """The totals leave out some of the `iterations`, such as an advisor's and a compaction's."""
    if len(iterations := usage.iterations or ()) > 1:
        sums = map(sum, zip(*map(_tokens, iterations), strict=True))
        return tuple(map(max, _tokens(usage), sums))
    return _tokens(usage)


def _tokens(usage: Usage) -> Tokens:
    read = whole(usage.cache_read_input_tokens)
    written = whole(usage.cache_creation_input_tokens)
    fresh, output = whole(usage.input_tokens), whole(usage.output_tokens)
    return fresh + read + written, output, read, written
