"""Run a function over a stream on several threads, in order and in bounded memory."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

Item = TypeVar("Item")
Done = TypeVar("Done")

MOST_THREADS = 8  # one reader cannot keep more busy


def usable_threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, MOST_THREADS)


def map_all(work: Callable[[Item], Done], items: Iterable[Item], threads: int) -> list[Done]:
    """Like `list(map(...))`. The items are read on the calling thread, as a database cursor demands."""
    stream = iter(items)
    first = list(islice(stream, 2))
    if len(first) < 2 or threads < 2:
        return list(map(work, chain(first, stream)))
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, chain(first, stream)))


def ordered_map(work: Callable[[Item], Done], items: Iterable[Item], threads: int) -> Iterator[Done]:
    """Like `map`. A result never waits for a later item, as it would under `Executor.map`."""
    stream = iter(items)
    for index, item in enumerate(stream):
        if index and threads > 1:  # a short job is over before threads would have started
            yield from _on_threads(work, chain([item], stream), threads)
            return
        yield work(item)


def _on_threads(work: Callable[[Item], Done], items: Iterator[Item], threads: int) -> Iterator[Done]:
    from concurrent.futures import Future, ThreadPoolExecutor
    from queue import SimpleQueue

    pending: SimpleQueue[Future[Done] | BaseException | None] = SimpleQueue()
    room = threading.Semaphore(2 * threads)

    def feed() -> None:
        try:
            for item in items:
                room.acquire()
                pending.put(pool.submit(work, item))
        except BaseException as error:  # raised again by the consumer, after the results before it
            pending.put(error)
        pending.put(None)

    pool = ThreadPoolExecutor(threads)
    threading.Thread(target=feed, daemon=True).start()
    try:
        while (future := pending.get()) is not None:
            if isinstance(future, BaseException):
                raise future
            yield future.result()
            room.release()
    finally:
        pool.shutdown(cancel_futures=True)
        room.release()  # the feeder then meets the closed pool, and ends
