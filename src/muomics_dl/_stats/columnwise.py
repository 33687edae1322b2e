"""Running feature-by-feature arithmetic in cache-sized blocks, on several threads."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from .._utils.arrays import Array

_BLOCK_VALUES = 2**16
_MIN_WIDTH = 32
_threads: ContextVar[int | None] = ContextVar("threads", default=None)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def threads_from_blas() -> Iterator[int]:
    """Hand BLAS's threads to `map_columns`, and yield how many there are.

    So ``OMP_NUM_THREADS`` and threadpoolctl are obeyed. Hold them over a whole analysis: after
    any product that it shares out, BLAS leaves its threads spinning on the cores that we need.
    """
    threads = _threads.get() or max((pool["num_threads"] for pool in _blas().info()), default=1)
    token = _threads.set(threads)
    try:
        with _blas().limit(limits=1):
            yield threads
    finally:
        _threads.reset(token)


def map_columns(work: Callable[..., Array], *arrays: Array, height: int | None = None) -> Array:
    """Apply `work` to runs of the arrays' last axis, and join its results along theirs.

    `height` is how many values `work` holds for a column, if not the first array's height.
    """
    step = max(_MIN_WIDTH, _BLOCK_VALUES // (height or len(arrays[0])))
    starts = range(0, arrays[0].shape[-1], step)
    if len(starts) <= 1:
        return work(*arrays)

    def run(start: int) -> Array:
        return work(*(array[..., start : start + step] for array in arrays))

    with threads_from_blas() as threads, ThreadPoolExecutor(threads) as pool:
        return np.concatenate(list(pool.map(run, starts)), axis=-1)
