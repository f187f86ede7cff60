"""Where the viewer saves what it is asked to: in a new private file in the current folder."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from aep_tui import private
from aep_tui.errors import UserError
from aep_tui.masking import mask_text
from aep_tui.pacing import Pacer


async def save(pieces: Iterable[bytes], name: str, suffix: str) -> Path:
    """Keys are heard between any two pieces, so long work should yield empty ones."""
    pacer = Pacer()
    with new_file(name, suffix) as file:
        for piece in pieces:
            file.write(piece)
            await pacer.breathe()
    return file.path


@contextmanager
def new_file(name: str, suffix: str) -> Iterator[private.Draft]:
    """`name` may be anything an emitter chose."""
    stem = re.sub(r"[^\w-]+", "-", mask_text(name)[0], flags=re.ASCII).strip("-")[:60]
    try:
        with private.whole(Path(f"aep-{stem or 'events'}.{suffix}")) as file:
            yield file
    except OSError as error:
        raise UserError(f"Cannot save in the current folder: {error.strerror}.") from None
