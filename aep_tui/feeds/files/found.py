"""A file that a scan has found."""

import hashlib
import os
from typing import NamedTuple


class Found(NamedTuple):
    path: str
    status: os.stat_result
    sniff: bool
    """Whether it has to prove that it holds events."""

    @property
    def stamp(self) -> bytes:
        """It changes whenever the file may have: a program can put back only `mtime`."""
        status = self.status
        facts = self.path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return hashlib.blake2b(ascii(facts).encode(), digest_size=12).digest()
