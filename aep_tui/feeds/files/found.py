"""A file that a scan has found."""

import hashlib
import os
from typing import NamedTuple

Inode = tuple[int, int]


class Found(NamedTuple):
    path: str
    status: os.stat_result
    sniff: bool
    """Whether it has to prove that it holds events."""

    @property
    def inode(self) -> Inode:
        return self.status.st_dev, self.status.st_ino

    @property
    def version(self) -> tuple[int, ...]:
        """It changes whenever the file may have: a program can put back only `mtime`."""
        status = self.status
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    @property
    def stamp(self) -> bytes:
        return hashlib.blake2b(ascii((self.path, self.version)).encode(), digest_size=12).digest()
