"""A write that fails, is interrupted or is killed loses nothing, and leaves nothing behind."""

import os
import signal
import stat
import subprocess
import sys
import time

import anndata
import pytest

import muomics_dl as mu
from muomics_dl._utils.files import drafting, recover, replacing, swap_in

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and file modes")

OLD = {"a.csv": "old a", "tables/b.csv": "old b", "gone.csv": "old gone"}
NEW = {"a.csv": "new a", "tables/b.csv": "new b", "figures/c.png": "new c"}
# Swaps NEW for OLD, and sends itself a signal after the given number of renames.
SWAP = f"""
import os, signal, sys
from pathlib import Path
from muomics_dl._utils.files import drafting, swap_in
# A background job inherits these as ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
folder, number, renames = Path(sys.argv[1]), int(sys.argv[2]), [None] * int(sys.argv[3])
def replace_then_signal(source, target, replace=os.replace):
    replace(source, target)
    renames.append(None)
    if len(renames) == 7:
        os.kill(os.getpid(), number)
with drafting(folder) as draft:
    for name, text in {NEW}.items():
        (draft / name).parent.mkdir(exist_ok=True)
        (draft / name).write_text(text)
    os.replace = replace_then_signal
    swap_in(draft, {list(NEW)}, {list(OLD)})
"""


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_text(text)


def visible(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {str(p): (folder / p).read_text() for p in paths if not str(p).startswith(".")}


def swap_with_signal(folder, number, after_renames):
    fill(folder, OLD)
    words = [sys.executable, "-c", SWAP, folder, str(int(number)), str(7 - after_renames)]
    return subprocess.run(words, capture_output=True).returncode


def write(path, text="new"):
    with replacing(path) as draft:
        draft.write_text(text)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_waits_for_the_swap(tmp_path, name):
    assert swap_with_signal(tmp_path, signal.Signals[name], 2) == -signal.Signals[name]
    assert visible(tmp_path) == NEW


@pytest.mark.parametrize("after_renames", [1, 3, 5, 7])
def test_a_killed_swap_mixes_nothing_and_is_undone(tmp_path, after_renames):
    assert swap_with_signal(tmp_path, signal.SIGKILL, after_renames) == -signal.SIGKILL
    assert len({text[:3] for text in visible(tmp_path).values()}) == 1
    write(tmp_path / "other.txt")
    assert visible(tmp_path) == {**OLD, "other.txt": "new"}
    assert not list(tmp_path.glob(".*"))


def test_recovery_replaces_nothing_that_the_user_has_put_there_since(tmp_path):
    swap_with_signal(tmp_path, signal.SIGKILL, 5)
    (tmp_path / "a.csv").write_text("the user's")
    with pytest.raises(FileExistsError, match=r"a\.csv is in the way"):
        recover(tmp_path)
    (tmp_path / "a.csv").rename(tmp_path / "mine.csv")
    recover(tmp_path)
    assert visible(tmp_path) == {**OLD, "mine.csv": "the user's"}


def test_a_swap_that_fails_is_undone(tmp_path):
    fill(tmp_path, {**OLD, "figures/c.png": "the user's"})
    with drafting(tmp_path) as draft:
        fill(draft, NEW)
        with pytest.raises(FileExistsError):
            swap_in(draft, list(NEW), OLD)
    assert visible(tmp_path) == {**OLD, "figures/c.png": "the user's"}
    assert not list(tmp_path.glob(".*"))


def test_only_abandoned_scratch_folders_are_cleared(tmp_path):
    fill(tmp_path, {".writing-recent/x": "", ".writing-ancient/x": ""})
    for path in (tmp_path / ".writing-ancient/x", tmp_path / ".writing-ancient"):
        os.utime(path, (time.time() - 1e6,) * 2)
    with drafting(tmp_path) as live:
        write(tmp_path / "other.txt")
        assert set(tmp_path.glob(".*")) == {live.parent, tmp_path / ".writing-recent"}


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_mode(tmp_path, mode):
    fill(tmp_path, OLD)
    for name in OLD:
        (tmp_path / name).chmod(mode)
    write(tmp_path / "gone.csv")
    with drafting(tmp_path) as draft:
        fill(draft, NEW)
        swap_in(draft, list(NEW), ["a.csv", "tables/b.csv"])
    assert {stat.S_IMODE((tmp_path / name).stat().st_mode) for name in OLD} == {mode}


def test_a_link_stays_a_link_and_a_pipe_a_pipe(tmp_path):
    fill(tmp_path, OLD)
    (tmp_path / "link").symlink_to("tables/b.csv")
    write(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "tables/b.csv").read_text() == "new"
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="not a file"):
        write(tmp_path / "pipe")


@pytest.mark.parametrize("share", [0.01, 0.3, 0.7, 0.999])
@pytest.mark.parametrize("mod", [None, "rna"])
def test_a_full_disk_gives_an_oserror_and_keeps_the_old_file(mdata, tmp_path, share, mod):
    import resource

    data, path = mdata[mod] if mod else mdata, tmp_path / "saved"
    mu.io.write_h5mu(data, path)
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(share * len(before)), limits[1]))
    try:
        with pytest.raises(OSError, match=r"File too large.*saved"):
            mu.io.write_h5mu(data, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]


def test_a_backed_object_keeps_its_own_file(mdata, tmp_path):
    mu.io.write_h5mu(mdata["rna"], tmp_path / "first.h5ad")
    backed = anndata.read_h5ad(tmp_path / "first.h5ad", backed="r")
    mu.io.write_h5mu(backed, tmp_path / "second.h5ad")
    assert backed.filename == tmp_path / "first.h5ad"
    backed.file.close()
    assert anndata.read_h5ad(tmp_path / "second.h5ad").to_df().equals(mdata["rna"].to_df())
