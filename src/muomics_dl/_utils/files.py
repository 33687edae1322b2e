"""Writing files without putting what is already there at risk.

A write is drafted in a hidden scratch folder beside its target, and then renamed into place. The
writer holds a lock there, by which a later write tells a killed writer's folder from a live one's.
"""

import json
import os
import platform
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]

_PREFIX = ".writing-"
_NEW, _OLD, _LOCK, _HOST, _JOURNAL = "new", "old", "lock", "host", "swap.json"
_ABANDONED_AFTER_SECONDS = 24 * 3600  # where no lock can tell
_STOP_SIGNALS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a path beside the target, which replaces the target only if the block succeeds."""
    target = Path(path).expanduser()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {target}: there is no folder {target.parent}.")
    if target.exists() and not target.is_file():
        error = IsADirectoryError if target.is_dir() else OSError
        raise error(f"Cannot write {target}: it is a folder or a device, and not a file.")
    target = target.resolve()  # a link stays a link
    with drafting(target.parent) as folder:
        draft = folder / target.name
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())  # a network disk may only now say that it is full
        _keep_permissions(target, draft)
        draft.replace(target)


@contextmanager
def drafting(parent: Path) -> Iterator[Path]:
    """Yield an empty, private folder within `parent`, and remove it afterwards."""
    from filelock import FileLock

    recover(parent)
    with ExitStack() as stack:
        with uninterrupted():
            scratch = Path(tempfile.mkdtemp(dir=parent, prefix=_PREFIX))
            stack.callback(_remove_scratch, scratch)
        with suppress(OSError, NotImplementedError):  # some network disks have no locks
            stack.enter_context(FileLock(scratch / _LOCK))
            (scratch / _HOST).write_text(platform.node())
        (scratch / _NEW).mkdir()
        yield scratch / _NEW


def swap_in(draft: Path, names: Sequence[str], outdated: Iterable[str]) -> None:
    """Move files from a folder of `drafting` into its parent, in place of the `outdated` ones.

    Every old file leaves before a new one arrives, so the two are never mixed. A signal waits
    until the swap is over, an error undoes it, and after a kill `recover` does.
    """
    scratch, folder = draft.parent, draft.parent.parent
    with uninterrupted():
        (scratch / "journal").write_text(json.dumps({name: _stamp(draft / name) for name in names}))
        (scratch / "journal").replace(scratch / _JOURNAL)
        try:
            if len(list(folder.glob(f"{_PREFIX}*/{_JOURNAL}"))) > 1:
                raise FileExistsError(f"Another run is replacing the files in {folder}.")
            for name in outdated:
                if (folder / name).is_file() or (folder / name).is_symlink():
                    if name in names:
                        _keep_permissions(folder / name, draft / name)
                    _move(folder / name, scratch / _OLD / name)
            for name in names:
                _move(draft / name, folder / name)
        except BaseException:
            _undo_swap(scratch)
            raise
        (scratch / _JOURNAL).unlink()


def recover(folder: Path) -> None:
    """Clear up after writers that were killed, putting back any files that they had moved aside."""
    for scratch in folder.glob(f"{_PREFIX}*"):
        if _is_abandoned(scratch):
            with uninterrupted():
                if (scratch / _JOURNAL).exists():
                    _undo_swap(scratch)
                _remove_scratch(scratch)


@contextmanager
def handling_signals(handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    """Send Ctrl-C, a termination and a hang-up to `handler`, unless they are being ignored."""
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():  # no other receives them
            for number in _STOP_SIGNALS:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    restore.callback(signal.signal, number, signal.signal(number, handler))
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back the signals that stop a program until the block is over."""
    received: list[int] = []
    try:
        with handling_signals(lambda number, _: received.append(number)):
            yield
    finally:
        for number in received:
            signal.raise_signal(number)


def _is_abandoned(scratch: Path) -> bool:
    from filelock import FileLock

    try:
        if scratch.is_symlink() or not scratch.is_dir():
            return False
        # A cluster's disk may keep each computer's locks to itself.
        if (scratch / _HOST).exists() and (scratch / _HOST).read_text() == platform.node():
            with FileLock(scratch / _LOCK, timeout=0):
                return True
        last_change = max(path.lstat().st_mtime for path in (scratch, *scratch.rglob("*")))
    except OSError:  # locked, another user's, or just removed
        return False
    return time.time() - last_change > _ABANDONED_AFTER_SECONDS


def _undo_swap(scratch: Path) -> None:
    folder = scratch.parent
    for name, stamp in json.loads((scratch / _JOURNAL).read_bytes()).items():
        has_moved = not (scratch / _NEW / name).exists()
        if has_moved and (folder / name).is_file() and _stamp(folder / name) == stamp:
            _move(folder / name, scratch / _NEW / name)
    for path in list((scratch / _OLD).rglob("*")):
        if path.is_symlink() or path.is_file():
            _move(path, folder / path.relative_to(scratch / _OLD))
    (scratch / _JOURNAL).unlink()


def _remove_scratch(scratch: Path) -> None:
    if not (scratch / _JOURNAL).exists():  # or it holds the only copy of earlier files
        with uninterrupted():
            shutil.rmtree(scratch, ignore_errors=True)


def _move(source: Path, target: Path) -> None:
    if os.path.lexists(target):
        raise FileExistsError(f"{target} is in the way of {source}. Move it elsewhere.")
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def _keep_permissions(old: Path, new: Path) -> None:
    """Give a file the mode and group of the one that it replaces."""
    with suppress(FileNotFoundError):
        status = old.stat()
        mode = status.st_mode & 0o777
        if status.st_gid != new.stat().st_gid:
            try:
                shutil.chown(new, group=status.st_gid)
            except OSError:
                mode &= ~0o070  # those rights were meant for another group
        with suppress(PermissionError):  # some disks have no modes
            new.chmod(mode)
