"""Run a function over a stream on several threads, in order and in bounded memory."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")

MAX_THREADS = 8  # one reader cannot keep more busy


def usable_threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, MAX_THREADS)


def map_all(work: Callable[[Item], Output], items: Iterable[Item], threads: int) -> list[Output]:
    """Like `list(map(...))`. The items are read on the calling thread, as a database cursor demands."""
    stream = iter(items)
    first = list(islice(stream, 2))
    if len(first) < 2 or threads < 2:
        return list(map(work, chain(first, stream)))
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, chain(first, stream)))


def ordered_map(
    work: Callable[[Item], Output], items: Iterable[Item], threads: int, ahead: int = 0
) -> Iterator[Output]:
    """Like `map`. A result never waits for a later item, as it would under `Executor.map`.

    It runs `ahead` of the consumer by that many items, or by two for each thread if that is more.
    """
    stream = iter(items)
    for index, item in enumerate(stream):
        # A short job is over before the module for threads would have been imported.
        if threads > 1 and (index or "concurrent.futures.thread" in sys.modules):
            yield from _on_threads(work, chain([item], stream), threads, max(ahead, 2 * threads))
            return
        yield work(item)


def _on_threads(
    work: Callable[[Item], Output], items: Iterator[Item], threads: int, ahead: int
) -> Iterator[Output]:
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads)
    try:
        futures = read_ahead((pool.submit(work, item) for item in items), ahead)
        yield from (future.result() for future in futures if future)
    finally:
        pool.shutdown(cancel_futures=True)


def read_ahead(items: Iterable[Item], depth: int, timeout: float | None = None) -> Iterator[Item | None]:
    """Read up to `depth` items ahead, on a thread. Yield None after each `timeout` seconds without one."""
    from queue import Empty, SimpleQueue

    queue: SimpleQueue[Item | BaseException] = SimpleQueue()
    capacity, abandoned = threading.Semaphore(depth - 1), threading.Event()

    def produce() -> None:
        try:
            for item in items:
                queue.put(item)
                capacity.acquire()
                if abandoned.is_set():
                    return
            queue.put(StopIteration())
        except BaseException as error:  # raised again by the consumer, after the items before it
            queue.put(error)

    threading.Thread(target=produce, daemon=True).start()
    try:
        while True:
            try:
                item = queue.get(timeout=timeout)
            except Empty:
                yield None
                continue
            if isinstance(item, StopIteration):
                return
            if isinstance(item, BaseException):
                raise item
            capacity.release()
            yield item
    finally:
        abandoned.set()
        capacity.release()
