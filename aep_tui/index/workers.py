"""Reading parts on every core."""

import gc
import os
import signal
import threading
from collections.abc import Generator, Iterator
from itertools import accumulate

from aep_tui.feeds.files.found import Found
from aep_tui.index.part import Part, read
from aep_tui.model.cost import library

_WORTH_A_PROCESS = 4 * 2**20
_MOST_PROCESSES = 8
_TASK_BYTES = 2 * 2**20


def read_all(groups: list[list[Found]]) -> Generator[Part, None, None]:
    """Each as soon as it is read, roughly in the order given."""
    gc.freeze()
    size = sum(map(_size, groups))
    processes = min(os.cpu_count() or 1, _MOST_PROCESSES, len(groups), size // _WORTH_A_PROCESS)
    if processes < 2:
        for task in _tasks(groups, 1):
            yield from _read(task)
        return
    from concurrent.futures import ProcessPoolExecutor, as_completed
    from multiprocessing import get_context

    # Forked, so that they know the formats that were registered from outside the package.
    pool = ProcessPoolExecutor(processes, get_context("fork"), end_with_parent)
    try:
        pool.submit(library.table).result()  # so that only one of them imports that library
        for done in as_completed(pool.submit(_read, task) for task in _tasks(groups, processes)):
            yield from done.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _tasks(groups: list[list[Found]], processes: int) -> Iterator[list[list[Found]]]:
    """Small groups go several at a time, and a large one early enough not to be left till last."""
    sizes = list(map(_size, groups))
    *starts, end = accumulate(sizes, initial=0)
    due = [min(start, end - size * processes) for start, size in zip(starts, sizes, strict=True)]
    task: list[list[Found]] = []
    held = 0
    for place in sorted(range(len(groups)), key=due.__getitem__):
        if task and held + sizes[place] > _TASK_BYTES:
            yield task
            task, held = [], 0
        task.append(groups[place])
        held += sizes[place]
    yield task


def _read(task: list[list[Found]]) -> list[Part]:
    gc.collect()  # what the last task left in cycles
    gc.freeze()  # what it left alive, such as the list of prices, need not be searched again
    return list(map(read, task))


def _size(files: list[Found]) -> int:
    return sum(file.status.st_size for file in files)


def end_with_parent() -> None:
    from multiprocessing import parent_process

    def wait() -> None:
        if parent := parent_process():
            parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=wait, daemon=True).start()
