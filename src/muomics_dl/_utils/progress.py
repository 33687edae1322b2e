"""The library's log and progress bars."""

import logging
from typing import Any

log = logging.getLogger("muomics_dl")


def progress_bar(description: str, total: int, unit: str = "it") -> Any:
    """Open a bar that shows on a terminal or in a notebook, and nowhere else."""
    from tqdm.auto import tqdm

    return tqdm(desc=description, total=total, unit=unit, leave=False, disable=None)
