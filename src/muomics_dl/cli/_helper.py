"""A second process, which takes jobs off the first: reading, some tests, the report's sections.

It is started afresh rather than forked, which is safe beside torch's threads on every system, and
it loads its libraries while the first process loads its own. It is only ever a shortcut: a job
that it has not begun, or fails at, is done by the first process.
"""

import copyreg
import gc
import io
import logging
import os
import pickle
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from logging.handlers import BufferingHandler
from typing import Any, Generic, Self, TypeAlias, TypeVar

from .._utils.progress import log

_T = TypeVar("_T")
_Reply: TypeAlias = tuple[bytes, list[tuple[int, str]]]  # a pickled value, and what was logged

_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}


def usable_cores() -> int:
    """Count the cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@dataclass
class Job(Generic[_T]):
    """A call that either process may make."""

    call: Callable[[], _T]
    future: "Future[_Reply | None] | None" = None

    def withdraw(self) -> bool:
        """Keep the second process from starting the job, and say whether that was in time."""
        return self.future is None or self.future.cancel()

    def result(self) -> _T:
        """Wait for the value if the job has begun, and otherwise compute it here."""
        reply = None if self.withdraw() or self.future is None else self.future.result()
        if reply is None:
            return self.call()
        for level, message in reply[1]:
            log.log(level, "%s", message)
        return pickle.loads(reply[0])


class Helper:
    """The first process's handle on the second."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._courier = ThreadPoolExecutor(1)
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
        self.dismiss()

    def dismiss(self) -> None:
        """Stop the second process. Its jobs, and any later ones, fall to the first."""
        if self._process:
            self._process.kill()
            self._courier.shutdown(cancel_futures=True)
            self._process.communicate()
            self._process = None

    def leaving_a_core(self) -> AbstractContextManager[object]:
        """Run BLAS and OpenMP on one thread fewer, as their threads stall on a shared core."""
        from threadpoolctl import ThreadpoolController

        if not self._process:
            return nullcontext()
        pools, most = ThreadpoolController(), usable_cores() - 1
        crowded = [pool["filepath"] for pool in pools.info() if pool["num_threads"] > most]
        return pools.select(filepath=crowded).limit(limits=most)

    def submit(self, function: Callable[..., _T], *arguments: object) -> Job[_T]:
        """Queue a call, on a copy of the arguments as they are now."""
        return self.submit_each(arguments[:1], [(function, *arguments[1:])])[0]

    def submit_each(
        self, shared: tuple[object, ...], calls: Iterable[tuple[Any, ...]]
    ) -> list[Job[Any]]:
        """Queue ``function(*shared, *rest)`` for each ``(function, *rest)``; copy `shared` once."""
        copy, jobs = _pickled(shared) if self._process else b"", []
        for function, *rest in calls:
            jobs.append(Job(partial(function, *shared, *rest)))
            if self._process:
                jobs[-1].future = self._courier.submit(self._ask, copy, _pickled((function, rest)))
        return jobs

    def _ask(self, shared: bytes, call: bytes) -> _Reply | None:
        assert self._process
        requests, replies = self._process.stdin, self._process.stdout
        assert requests
        assert replies
        try:
            pickle.dump((None if shared is self._last_sent else shared, call), requests)
            requests.flush()
            self._last_sent = shared
            return pickle.load(replies)
        except (OSError, EOFError, pickle.UnpicklingError):
            return None


def serve() -> None:
    """Do jobs until the first process hangs up."""
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    gc.set_threshold(100_000)
    logged = BufferingHandler(capacity=sys.maxsize)
    log.addHandler(logged)
    log.setLevel(logging.INFO)
    warnings.showwarning = lambda message, *_, **__: log.warning("%s", message)
    while True:
        copy, call = pickle.load(sys.stdin.buffer)
        if copy:
            shared = pickle.loads(copy)
        function, rest = pickle.loads(call)
        logged.flush()
        reply = None
        with suppress(Exception):  # the first process will meet it too, and report it
            value = _pickled(function(*shared, *rest))
            reply = value, [(record.levelno, record.getMessage()) for record in logged.buffer]
        pickle.dump(reply, replies)
        replies.flush()


def load(*modules: str) -> None:
    """Import modules of this package, so that later jobs do not wait for them."""
    for name in modules:
        import_module(name, __package__)


def _pickled(value: object) -> bytes:
    content = io.BytesIO()
    pickler = pickle.Pickler(content, protocol=5)
    if backing := sys.modules.get("mudata._core.file_backing"):
        # A MuData's file manager holds a dead weak reference, which cannot be unpickled.
        manager = backing.MuDataFileManager
        pickler.dispatch_table = {**copyreg.dispatch_table, manager: lambda _: (manager, ())}
    pickler.dump(value)
    return content.getvalue()
