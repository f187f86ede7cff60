"""An exception that we did not expect, made fit to list. Its message may hold a payload."""

import logging
from pathlib import Path
from traceback import walk_tb

_PACKAGE = Path(__file__).parent
_LOG = logging.getLogger("aep_tui")
_LOG.addHandler(logging.NullHandler())  # or else Python would print it, message and all


def describe(error: Exception) -> str:
    """Log its traceback, and return its kind and the last place in our code that it passed."""
    frames = [(Path(f.f_code.co_filename), line) for f, line in walk_tb(error.__traceback__)]
    places = [
        f" at {path.relative_to(_PACKAGE)}:{line}"
        for path, line in frames
        if path.is_relative_to(_PACKAGE)
    ]
    words = type(error).__name__ + "".join(places[-1:])
    _LOG.exception(words, exc_info=error)
    return words
