"""An exception that we did not expect, made fit to list. Its message may hold a payload."""

import logging
from pathlib import Path
from traceback import format_tb, walk_tb

from aep_tui import private
from aep_tui.errors import UserError

_PACKAGE = Path(__file__).parent
_LOG = logging.getLogger("aep_tui")
_logged: set[str] = set()


def log_to(path: Path) -> None:
    try:
        handler = logging.StreamHandler(open(private.open_for_append(path), "w"))  # noqa: SIM115
    except OSError as error:
        raise UserError(f"Cannot log to {path}: {error.strerror}.") from None
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    _LOG.addHandler(handler)


def describe(error: Exception) -> str:
    """Log its traceback, and return its kind and the last place in our code that it passed."""
    frames = [(Path(f.f_code.co_filename), line) for f, line in walk_tb(error.__traceback__)]
    places = [
        f" at {path.relative_to(_PACKAGE)}:{line}"
        for path, line in frames
        if path.is_relative_to(_PACKAGE)
    ]
    words = type(error).__name__ + "".join(places[-1:])
    if words not in _logged:  # a line that cannot be drawn fails in every frame
        _logged.add(words)
        frames_text = "".join(format_tb(error.__traceback__))
        _LOG.error("Traceback (most recent call last):\n%s%s", frames_text, words)
    return words
