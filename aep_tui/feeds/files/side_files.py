"""A transcript's side files come with it, and are read after it, as they may copy its history."""

import contextlib
import glob
import os
from collections.abc import Iterable, Iterator

from aep_tui.feeds.files.found import Found
from aep_tui.formats.registry import layouts

_FIRST_LINE = 2**20


class SideFiles:
    def __init__(self) -> None:
        self._layouts = layouts()
        self._parents: dict[str, str | None] = {}

    def includes(self, path: str) -> bool:
        return any(layout.is_side_file(path) for layout in self._layouts)

    def in_order(self, files: Iterable[Found]) -> list[Found]:
        """As they are read: the oldest first, and side files last."""
        return sorted(files, key=lambda f: (self.includes(f.path), f.status.st_mtime_ns, f.path))

    def of(self, transcripts: Iterable[str]) -> Iterator[str]:
        """The files and folders that belong to these, which need not all be transcripts."""
        named = {path for path in transcripts if not self.includes(path)}
        for layout in self._layouts:
            folders = {path: folder for path in named if (folder := layout.side_folder(path))}
            yield from filter(os.path.isdir, folders.values())
            for folder in {os.path.dirname(path) for path in folders}:
                siblings = glob.iglob(os.path.join(glob.escape(folder), layout.SIBLINGS))
                yield from (path for path in siblings if self.parent(path) in named)

    def parent(self, path: str) -> str | None:
        for layout in self._layouts:
            if parent := layout.parent_by_path(path):
                return parent
            if path not in self._parents and layout.is_side_file(path) and os.path.isfile(path):
                with contextlib.suppress(OSError), open(path, "rb") as file:
                    line = file.readline(_FIRST_LINE)
                    if (parent := layout.parent_by_content(path, line)) or line.endswith(b"\n"):
                        self._parents[path] = parent
        return self._parents.get(path)

    def comes_anyway(self, path: str, named: set[str]) -> bool:
        """Whether it is a side file whose parent is among `named`, or in a folder that is."""
        parent = self.parent(os.path.abspath(path))
        return bool(parent and any(f"{parent}/".startswith(f"{other}/") for other in named))
