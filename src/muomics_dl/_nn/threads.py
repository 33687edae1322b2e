"""Sharing the processor's threads out among a cohort's modalities."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

from .._stats.columnwise import threads_from_blas

_Result = TypeVar("_Result")

_MOST_PATIENTS = 2048  # with more, a product is large enough for BLAS to share it out well


def modality_threads(n_patients: int) -> AbstractContextManager[int]:
    """Take BLAS's threads for `by_modality`. Held over a whole training, they never spin idle."""
    return threads_from_blas() if n_patients <= _MOST_PATIENTS else nullcontext(1)


def by_modality(
    work: Callable[[str], _Result], mods: Iterable[str], n_patients: int
) -> dict[str, _Result]:
    """Call `work` with each modality's name, side by side."""
    mods = list(mods)
    with modality_threads(n_patients) as threads, ThreadPoolExecutor(threads) as pool:
        return dict(zip(mods, pool.map(work, mods), strict=True))
