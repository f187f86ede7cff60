"""What subagents spent, which a stream tells only as the part of its total that no turn claims."""

from aep_tui.formats.tellers import Turn
from aep_tui.formats.thread import Thread, Tokens, usage_data
from aep_tui.formats.values import whole
from aep_tui.protocol.event import USAGE_REPORTED, dig

_KEYS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


class Remainder:
    """Of one session."""

    def __init__(self) -> None:
        self.children: dict[Turn, Thread] = {}
        self._left: dict[str, Tokens] = {}
        """By model."""

    def add(self, totals: object, model: str, claimed: Tokens) -> None:
        """`totals` are a result's, since the one before. They may take in the next turn's too."""
        for name, used in totals.items() if isinstance(totals, dict) else ():
            fresh, output, read, written = (whole(dig(used, key)) for key in _KEYS)
            self._add(name, (fresh + read + written, output, read, written))
        self._add(model, tuple(-count for count in claimed))

    def spend(self, parent: Thread, key: str) -> None:
        """Once they have all returned, unless their transcripts are there to say who spent what."""
        if any(child.run for child in self.children.values()):
            return
        children, left, self.children, self._left = self.children, self._left, {}, {}
        if not children or any(child.teller.has_transcript for child in children.values()):
            return
        if min(map(min, left.values())) < 0:  # there were no totals, or under other names
            return
        for model, tokens in left.items():
            if any(tokens):
                paid = {"cost": {"total": 0, "currency": "USD"}}  # with the turn
                data = usage_data(tokens, model, {"is_aside": True}) | paid
                parent.emit(f"{key}/subagents/{model}", USAGE_REPORTED, data, run=None)
                for turn in children:
                    turn.is_counted = True

    def _add(self, model: str, tokens: Tokens) -> None:
        self._left[model] = tuple(map(int.__add__, self._left.get(model, (0, 0, 0, 0)), tokens))
