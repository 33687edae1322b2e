"""What the benchmark scripts share."""

import argparse
import resource
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

# Patients, and features of each assay, in Gu and Zhao (2019).
KIRC_PATIENTS = 441
KIRC_FEATURES = {"rna": 20530, "methylation": 25062, "cna": 9176, "mirna": 1870, "protein": 189}


def arguments(description: str | None, *, needs_data: bool = False) -> argparse.ArgumentParser:
    """Start a script's parser, with the folder of real data where it needs one."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--data", type=Path, required=needs_data, help="folder with cohorts/, counts/ and normals/"
    )
    return parser


def seconds(call: Callable[[], Any], repeats: int = 1) -> float:
    """Return the best wall time of a call."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_gigabytes() -> float:
    """Return this process's peak resident memory (Linux reports it in KiB)."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def run_r(code: str) -> str:
    """Run R code and return what it prints."""
    return subprocess.run(
        ["Rscript", "-e", code], check=True, capture_output=True, text=True
    ).stdout


def print_ratio(job: str, ours: float, peer: str, theirs: float) -> None:
    """Print one comparison."""
    print(f"{job}: {ours:.3g} s; {peer} {theirs:.3g} s; {theirs / ours:.1f}x", flush=True)
