"""The files that were changed, as blocks. Their lines are counted first, and masked afterwards."""

from collections.abc import Iterator

from aep_tui.masking import MASK
from aep_tui.query.changes.files import CAVEAT, File
from aep_tui.query.changes.hunks import Hunk, figures, unified
from aep_tui.query.inspecting.details import Passage
from aep_tui.query.sharing.blocks import Block
from aep_tui.query.sharing.masker import Masker
from aep_tui.text import count, one_line


def link_words(files: list[File]) -> str:
    lines = figures(sum(file.added for file in files), sum(file.removed for file in files))
    return " ".join(filter(None, [count(len(files), "file"), *lines]))


def blocks(files: list[File], anchor: str, masker: Masker) -> Iterator[Block | None]:
    yield Block("heading", "Changes", aside=CAVEAT, anchor=anchor)
    for file in files:
        told = [Passage(remark, "dim") for remark in file.remarks]
        for hunks in [step.hunks for step in file.steps] if file.net is None else [file.net]:
            told.append(Passage(unified(_masked(one, masker) for one in hunks), syntax="diff"))
            yield None
        path, fate = (one_line(masker.again.text(words)) for words in (file.path, file.fate))
        lines = " ".join(filter(None, figures(file.added, file.removed)))
        yield Block("folded", path, fate, lines, passages=told, topic="file")


def _masked(hunk: Hunk, masker: Masker) -> Hunk:
    """Each side is masked as the text that it is, where no sign comes between a secret's lines.
    A line that does not come through that, with what it shows alone masked, goes whole."""
    lines, found = list(hunk.lines), 0
    for other_side in "+-":
        side, ours = masker.again, [n for n, line in enumerate(lines) if line.sign != other_side]
        kept = set(side.text("".join(hunk.lines[n].text for n in ours)).split("\n"))
        found = max(found, side.secrets)
        for n in ours if side.secrets else ():
            if (text := lines[n].text).removesuffix("\n") not in kept:
                text = side.again.text(text)
                is_clean = text.removesuffix("\n") in kept
                lines[n] = lines[n]._replace(text=text if is_clean else f"{MASK}\n")
    masker.secrets += found
    return hunk._replace(lines=lines)
