"""Long work shares the event loop with the keyboard, in slices."""

import asyncio
import gc
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager
from time import perf_counter
from typing import Any

SLICE_SECONDS = 0.008
# A key crosses several message queues on its way to a repaint, one for each turn of the loop.
_TURNS = 20

Job = Iterator[float]
"""Work that can be put down between steps. Each step yields the fraction done."""


class Pacer:
    """Call `breathe` often; it gives way only when a slice has been used up."""

    def __init__(self) -> None:
        self._until = perf_counter() + SLICE_SECONDS

    async def breathe(self) -> None:
        if perf_counter() >= self._until:
            for _ in range(_TURNS):
                await asyncio.sleep(0)
            self._until = perf_counter() + SLICE_SECONDS


def spare_the_collector() -> None:
    """Exempt what has been built so far from the search for cycles, which would stall the screen.

    The model and the views have no cycles, so their reference counts still free them.
    """
    gc.collect(1)
    gc.freeze()


async def drive(job: Job, report: Callable[[float], None] | None = None) -> Any:
    """Run a job to its end without holding up the loop, and return what it returns."""
    pacer = Pacer()
    while True:
        try:
            done = next(job)
        except StopIteration as end:
            return end.value
        if report:
            report(done)
        await pacer.breathe()


def finish(job: Iterator[object]) -> Any:
    """Run a job to its end at once, and return what it returns."""
    try:
        while True:
            next(job)
    except StopIteration as end:
        return end.value


@asynccontextmanager
async def task_group() -> AsyncIterator[asyncio.TaskGroup]:
    """One that raises its first failure bare, so that callers can catch it by its kind."""
    try:
        async with asyncio.TaskGroup() as group:
            yield group
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
