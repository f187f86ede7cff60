"""The system's word that files have changed. It may be missing or incomplete, so it is a hint."""

import contextlib
import time
from collections.abc import Collection, Iterator

_INTERVAL = 0.25
_NEVER_MS = 2**31


class Notifications:
    """They gather in the library's own thread, which nothing has to wait for at exit."""

    def __init__(self, *, recursive: bool) -> None:
        self._recursive = recursive
        self._folders: Collection[str] = ()
        self._batches: Iterator[dict[str, bool]] = iter(())
        self._due = 0.0

    def watch(self, folders: Collection[str]) -> None:
        if folders != self._folders:
            self._folders, self._batches = folders, self._listen(folders)

    def take(self) -> dict[str, bool]:
        """The paths that have changed lately, and whether each is new."""
        if time.monotonic() < self._due:
            return {}
        self._due = time.monotonic() + _INTERVAL
        return next(self._batches, {})

    def _listen(self, folders: Collection[str]) -> Iterator[dict[str, bool]]:
        if not folders:
            return
        from watchfiles import Change, watch

        # Out of watches, a folder that has gone, or a name that is not UTF-8.
        with contextlib.suppress(OSError, RuntimeError, UnicodeError):
            for changes in watch(
                *folders,
                recursive=self._recursive,
                watch_filter=None,
                ignore_permission_denied=True,
                debug=False,
                # Hand over what there is within a millisecond or two,
                debounce=1,
                step=1,
                rust_timeout=1,
                yield_on_timeout=True,
                # and leave polling to us, even on WSL or with no inotify.
                force_polling=False,
                poll_delay_ms=_NEVER_MS,
            ):
                yield {path: (Change.added, path) in changes for _, path in changes}
