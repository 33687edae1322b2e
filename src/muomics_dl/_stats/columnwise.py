"""Running feature-by-feature arithmetic in cache-sized blocks, on several threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from .._utils.arrays import Array

_BLOCK_VALUES = 2**16
_MIN_WIDTH = 32


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def map_columns(work: Callable[..., Array], *arrays: Array, height: int | None = None) -> Array:
    """Apply `work` to runs of the arrays' last axis, and join its results along theirs.

    `height` is how many values `work` holds for a column, if not the first array's height. As
    many threads run as BLAS is allowed, so ``OMP_NUM_THREADS`` and threadpoolctl are obeyed.
    """
    step = max(_MIN_WIDTH, _BLOCK_VALUES // (height or len(arrays[0])))
    starts = range(0, arrays[0].shape[-1], step)
    if len(starts) <= 1:
        return work(*arrays)

    def run(start: int) -> Array:
        return work(*(array[..., start : start + step] for array in arrays))

    threads = max((library["num_threads"] for library in _blas().info()), default=1)
    with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        return np.concatenate(list(pool.map(run, starts)), axis=-1)
