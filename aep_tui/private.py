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
    """Where generated tokens and other things of one login live."""
    return runtime_folders()[0]


def runtime_folders(*, make: bool = True) -> list[Path]:
    """This login's, and last the one that depends on HOME alone, which a cron job knows too.

    One that is missing or somebody else's is left out. They are short, as a socket's path must be.
    """
    base, home = os.environ.get("XDG_RUNTIME_DIR", ""), zlib.crc32(bytes(Path.home()))
    wanted = [Path(base, "aep-tui")] if os.path.isabs(base) else []
    wanted.append(Path(f"/tmp/aep-tui-{os.getuid()}-{home:08x}"))
    folders = [folder for folder in wanted if _is_ours(folder, make=make)]
    if make and not folders:
        raise _not_private(wanted[0])
    return folders


def _is_ours(folder: Path, *, make: bool) -> bool:
    try:
        if make:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.lstat()
    except OSError:
        return False
    is_ours = stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid()
    if is_ours and status.st_mode & 0o077:
        raise _not_private(folder)
    return is_ours


def _not_private(folder: Path) -> UserError:
    return UserError(f"{folder} must be a folder that only you can use (mode 0700).")


def _opener(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
