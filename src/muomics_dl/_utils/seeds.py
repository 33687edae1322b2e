"""Seeds that can be stored, and independent random streams made from them."""

import zlib
from typing import TypeAlias

import numpy as np

from .errors import check_count

Rng: TypeAlias = int | np.random.Generator | None

_SEED_LIMIT = 2**63  # larger integers do not survive HDF5


def resolve_seed(rng: Rng) -> int:
    """Turn a tool's `rng` argument into the integer that reproduces the run."""
    if rng is None or isinstance(rng, np.random.Generator):
        return int(np.random.default_rng(rng).integers(_SEED_LIMIT))
    check_count("rng", rng, minimum=0)
    return int(rng) % _SEED_LIMIT


def stream(seed: int, *purpose: str | int) -> np.random.Generator:
    """Return a generator that depends on the seed and its purpose, not on what else is drawn."""
    return np.random.default_rng([seed, *(zlib.crc32(str(part).encode()) for part in purpose)])
