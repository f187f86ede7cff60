"""One look at what files, folders and globs name."""

import glob
import os
import re
import stat
from collections.abc import Iterator, Sequence

from aep_tui.feeds.files.found import Found, Inode
from aep_tui.feeds.files.side_files import SideFiles

_LOG_NAME = re.compile(r"\.(jsonl|ndjson|log)([.-].*)?$|\.(gz|zst)$", re.IGNORECASE)


class Walk:
    """Iterate over it once. Its attributes then say what else was met."""

    def __init__(self, patterns: Sequence[str], side_files: SideFiles, only_jsonl: bool) -> None:
        self.trees: set[str] = set()
        """The folders that are read whole."""
        self.parents: set[str] = set()
        """Those that only hold a named file."""
        self.errors: dict[str, OSError] = {}
        self._patterns = patterns
        self._side_files = side_files
        self._only_jsonl = only_jsonl

    def __iter__(self) -> Iterator[Found]:
        def walk(top: str, *, sniff: bool) -> Iterator[Found]:
            folders = len(seen)
            yield from self._walk(top, seen, sniff=sniff)
            if len(seen) > folders:
                self.trees.add(top)
            else:
                self.parents.add(os.path.dirname(top) or ".")

        seen: set[Inode] = set()
        named: list[str] = []
        for pattern in self._patterns:
            is_literal = os.path.lexists(pattern)
            for path in [pattern] if is_literal else glob.iglob(pattern, recursive=True):
                yield from walk(path, sniff=not is_literal)
                named.append(path)
        for side in self._side_files.of(named):
            walked = walk(side, sniff=False)
            yield from (found for found in walked if self._side_files.includes(found[0]))

    def _walk(self, path: str, seen: set[Inode], *, sniff: bool) -> Iterator[Found]:
        try:
            status = os.stat(path)
            if stat.S_ISREG(status.st_mode):
                if path.endswith((".jsonl", ".jsonl.zst")):
                    yield Found(path, status, False)
                elif not self._only_jsonl:
                    yield Found(path, status, sniff and not _LOG_NAME.search(path))
            elif stat.S_ISDIR(status.st_mode) and (status.st_dev, status.st_ino) not in seen:
                seen.add((status.st_dev, status.st_ino))  # symlinks can make a loop
                for name in sorted(os.listdir(path)):
                    if not name.startswith("."):
                        yield from self._walk(f"{path.rstrip('/')}/{name}", seen, sniff=True)
        except FileNotFoundError:
            pass
        except OSError as error:
            self.errors[path] = error
