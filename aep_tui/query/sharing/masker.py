"""The masking of one file, and the count of what it hid."""

from dataclasses import dataclass

from aep_tui.masking import mask_json, mask_text
from aep_tui.text import count


@dataclass
class Masker:
    is_on: bool = True
    secrets: int = 0

    @property
    def outcome(self) -> str:
        return f"with {count(self.secrets, 'secret')} masked" if self.is_on else "unmasked"

    @property
    def again(self) -> "Masker":
        """For what the file also tells elsewhere, so that it is counted once."""
        return Masker(self.is_on)

    def json(self, line: bytes) -> bytes:
        line, found = mask_json(line) if self.is_on else (line, 0)
        self.secrets += found
        return line

    def text(self, text: str) -> str:
        text, found = mask_text(text) if self.is_on else (text, 0)
        self.secrets += found
        return text

    def line(self, line: str) -> str:
        """For what has been through `one_line`, whose cut may have spoilt a credential's shape."""
        if line.endswith("…"):
            line = line.rpartition(" ")[0] + "…"
        return self.text(line.replace(" ↵ ", "\n"))

    def pieces(self, pieces: list[str]) -> list[str]:
        """Masked as the one text that they make. Those around its credentials stay as they are."""
        masked, start, stop = self.text("".join(pieces)), 0, len(pieces)
        low, high = 0, len(masked)
        while start < stop - 1 and masked.startswith(pieces[start], low):
            low, start = low + len(pieces[start]), start + 1
        while start < stop - 1 and masked.endswith(pieces[stop - 1], low, high):
            high, stop = high - len(pieces[stop - 1]), stop - 1
        return [*pieces[:start], masked[low:high], *[""] * (stop - start - 1), *pieces[stop:]]
