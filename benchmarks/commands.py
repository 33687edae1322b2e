"""Time the import and each command in a new process, as a user meets them.

For the first run after installing, run this first in a new environment: each job's first time is
printed beside its best.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from _common import arguments, seconds

if __name__ == "__main__":
    data = arguments(__doc__, needs_data=True).parse_args().data
    program, kirc = Path(sys.executable).with_name("muomics-dl"), data.resolve() / "cohorts/kirc"
    model = ["--model", "run/model.safetensors", "--overwrite"]
    jobs = {
        "import": [sys.executable, "-c", "import muomics_dl"],
        "--help": [program, "--help"],
        "demo": [program, "demo", "--overwrite"],
        "run on kirc": [program, "run", kirc, "-o", "run", "--overwrite"],
        "predict on kirc": [program, "predict", kirc, "-o", "predict", *model],
        "validate on kirc": [program, "validate", kirc, "--reference", kirc, "-o", "valid", *model],
    }
    with tempfile.TemporaryDirectory() as folder:
        for job, words in jobs.items():
            call = partial(subprocess.run, words, cwd=folder, check=True, capture_output=True)
            times = [seconds(call) for _ in range(2)]
            print(f"{job}: first {times[0]:.2f} s, best {min(times):.2f} s", flush=True)
