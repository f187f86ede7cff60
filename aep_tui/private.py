"""Files that only their owner can read, since events and answers hold secrets."""

import os
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from aep_tui.errors import UserError


def create(path: Path) -> BinaryIO:
    """A new file, never an existing one: `name.jsonl`, or else `name-2.jsonl` and so on."""
    candidate, number = path, 1
    while True:
        try:
            return open(candidate, "xb", opener=_opener)
        except FileExistsError:
            number += 1
            candidate = path.with_stem(f"{path.stem}-{number}")


class Draft:
    def __init__(self, file: BinaryIO, path: Path) -> None:
        self.write = file.write
        self.path = path
        """Once it is finished, the name that it got."""


@contextmanager
def whole(path: Path, *, replace: bool = False) -> Iterator[Draft]:
    """A file that appears once it is complete, or never. Without `replace`, as by `create`."""
    file = create(path.with_name(f".aep-{os.urandom(4).hex()}.draft"))
    try:
        with file:
            yield (draft := Draft(file, path))
        if not replace:
            with create(path) as reserved:
                draft.path = Path(reserved.name)
        os.replace(file.name, draft.path)
    finally:
        Path(file.name).unlink(missing_ok=True)


def open_for_append(path: Path) -> int:
    """A descriptor that appends to a file or a FIFO, and never waits for a FIFO's reader."""
    return _opener(str(path), os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK)


def ends_mid_line(path: Path) -> bool:
    if not path.is_file() or not path.stat().st_size:
        return False
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read() != b"\n"


def runtime_folder() -> Path:
    """Where sockets and generated tokens live. It is short, as a socket's path has to be."""
    base, home = os.environ.get("XDG_RUNTIME_DIR"), zlib.crc32(bytes(Path.home()))
    folder = Path(base, "aep-tui") if base else Path(f"/tmp/aep-tui-{os.getuid()}-{home:08x}")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise UserError(f"{folder} must be a folder that only you can use (mode 0700).")
    return folder


def _opener(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
