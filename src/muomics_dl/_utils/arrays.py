"""Array types, and the block size that bounds working memory."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

BLOCK_VALUES = 2**21


def block_slices(length: int, width: int) -> Iterator[slice]:
    """Cut `length` items of `width` values each into runs that are cheap to hold at once."""
    step = max(1, BLOCK_VALUES // max(1, width))
    for start in range(0, length, step):
        yield slice(start, min(start + step, length))
