"""Reading parts on every core."""

import gc
import os
import signal
import threading

from aep_tui.feeds.files.found import Found
from aep_tui.index.part import Part, read

_WORTH_A_PROCESS = 4 * 2**20
_MOST_PROCESSES = 8


def read_all(groups: list[list[Found]]) -> list[Part]:
    gc.freeze()
    size = sum(map(_size, groups))
    processes = min(os.cpu_count() or 1, _MOST_PROCESSES, len(groups), size // _WORTH_A_PROCESS)
    if processes < 2:
        return list(map(_read, groups))
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    # Forked, so that they know the formats that were registered from outside the package.
    with ProcessPoolExecutor(processes, get_context("fork"), _end_with_parent) as pool:
        largest_first = sorted(groups, key=_size, reverse=True)
        return list(pool.map(_read, largest_first))


def _read(files: list[Found]) -> Part:
    gc.collect()  # what the last part left in cycles
    return read(files)


def _size(files: list[Found]) -> int:
    return sum(file.status.st_size for file in files)


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    def wait() -> None:
        if parent := parent_process():
            parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=wait, daemon=True).start()
