"""Time each command in a new process, as a user meets it, optionally beside another checkout.

    python benchmarks/commands.py --data DATA --beside ../older-checkout

The two take turns, and each writes to a fresh folder, so that no run reuses another's subtypes.
"""

import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

from _common import arguments, print_ratio, seconds


def jobs(data: Path) -> dict[str, list[str | Path]]:
    kirc, sets = data / "cohorts/kirc", next((data / "genesets").glob("*.gmt"))
    run = ["run", kirc, "-o", "run", "--gene-sets", sets]
    model = ["--model", "run/model.safetensors"]
    return {
        "run": run,
        "predict": ["predict", kirc, "-o", "predict", *model],
        "validate": ["validate", kirc, "--reference", "run/cohort.h5mu", "-o", "valid", *model],
        "second-pass": [*run, "--overwrite", "--figure-format", "svg"],
        "demo": ["demo"],
        "help": ["--help"],
    }


if __name__ == "__main__":
    parser = arguments(__doc__, needs_data=True)
    parser.add_argument("--beside", type=Path, help="the root of another checkout")
    parser.add_argument("--repeats", type=int, default=2, help="the best time counts")
    parser.add_argument(
        "--jobs", nargs="*", default=["predict"], help="to time after run; see jobs()"
    )
    options = parser.parse_args()
    checkouts = {"ours": Path(__file__).parents[1], "theirs": options.beside}
    commands = jobs(options.data.resolve())
    times = defaultdict(list)
    for _ in range(options.repeats):
        for side, root in checkouts.items():
            if root is None:
                continue
            environment = {**os.environ, "PYTHONPATH": str(root.resolve() / "src")}
            with tempfile.TemporaryDirectory() as folder:
                start = partial(
                    subprocess.run, cwd=folder, env=environment, check=True, capture_output=True
                )
                for job in dict.fromkeys(["run", *options.jobs]):
                    words = [sys.executable, "-m", "muomics_dl", *commands[job]]
                    times[job, side].append(seconds(partial(start, words)))
    for job in dict.fromkeys(job for job, _ in times):
        if options.beside:
            print_ratio(
                job, min(times[job, "ours"]), str(options.beside), min(times[job, "theirs"])
            )
        else:
            print(f"{job}: {min(times[job, 'ours']):.3g} s")
