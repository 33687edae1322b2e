"""A second process, which builds the report's sections while the first goes on with the analysis.

It is started afresh rather than forked, which is safe beside torch's threads on every system, and
it loads its libraries while the first process loads its own. It is only ever a shortcut: a section
that it has not begun, or fails at, is built by the first process.
"""

import copyreg
import gc
import io
import os
import pickle
import subprocess
import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from .._report._page import PageSettings, Section
    from .._report._study import Study

_MOST_VALUES = 10**8  # a copy of a larger cohort would cost more memory than it saves time
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}


def usable_cores() -> int:
    """Count the cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Helper:
    """The first process's handle on the second."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._courier = ThreadPoolExecutor(1)
        self._jobs: dict[str, Future[Section | None]] = {}
        self._last_sent = b""

    def __enter__(self) -> Self:
        if usable_cores() > 1:
            environment = {"PYTHONPATH": os.pathsep.join(sys.path), "MPLBACKEND": "agg"}
            with suppress(OSError):
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-c", f"import {__name__} as h; h.serve()"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    env={**os.environ, **_ONE_THREAD, **environment},
                )
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            self._process.kill()
            self._courier.shutdown(cancel_futures=True)
            self._process.communicate()

    def begin(self, study: "Study", titles: Iterable[str], settings: "PageSettings") -> None:
        """Hand over the study as it is now, and the sections that need nothing more."""
        from .._data import modalities

        n_values = sum(adata.n_obs * adata.n_vars for adata in modalities(study.data).values())
        if self._process and n_values <= _MOST_VALUES:
            with suppress(pickle.PicklingError, TypeError):
                snapshot = _pickled(study, settings)
                for title in titles:
                    if title not in self._jobs:
                        self._jobs[title] = self._courier.submit(self._ask, snapshot, title)

    def finish(
        self, study: "Study", titles: Sequence[str], settings: "PageSettings"
    ) -> "list[Section]":
        """Return the sections, building from the back of the queue until the two meet."""
        from .._report._page import build_section

        built = {}
        for title in dict.fromkeys([*reversed(self._jobs), *titles]):
            if title not in self._jobs or self._jobs[title].cancel():
                built[title] = build_section(study, title, settings)
        return [
            built.get(title) or self._jobs[title].result() or build_section(study, title, settings)
            for title in titles
        ]

    def _ask(self, snapshot: bytes, title: str) -> "Section | None":
        assert self._process
        requests, replies = self._process.stdin, self._process.stdout
        assert requests
        assert replies
        try:
            pickle.dump((None if snapshot is self._last_sent else snapshot, title), requests)
            requests.flush()
            self._last_sent = snapshot
            return pickle.load(replies)
        except (OSError, EOFError, pickle.UnpicklingError):
            return None


def _pickled(study: "Study", settings: "PageSettings") -> bytes:
    content = io.BytesIO()
    pickler = pickle.Pickler(content, protocol=5)
    # A MuData's file manager holds a dead weak reference, which cannot be unpickled.
    manager = type(study.data.file)
    pickler.dispatch_table = {**copyreg.dispatch_table, manager: lambda _: (manager, ())}
    pickler.dump((study, settings))
    return content.getvalue()


def serve() -> None:
    """Build sections until the first process hangs up."""
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    gc.set_threshold(100_000)
    from .._report._files import warm_up
    from .._report._page import build_section
    from ._console import Console

    warm_up()
    while True:
        snapshot, title = pickle.load(sys.stdin.buffer)
        if snapshot:
            study, settings = pickle.loads(snapshot)
        console = Console(verbose=False, quiet=True)
        with console.relaying():
            section = build_section(study, title, settings)
        # A warning is for the user to see, so the first process repeats the work that gave one.
        pickle.dump(None if console.warnings else section, replies)
        replies.flush()
