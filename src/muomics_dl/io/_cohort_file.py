"""``cohort.toml`` as the command needs it: the settings of a run, and a first draft."""

from pathlib import Path
from typing import Any

from .._data import Data
from .._utils.files import PathLike, replacing
from ._decisions import stored_decisions
from ._settings import COHORT_FILE, read_toml

_OPENING = """\
# How this folder is read. Each line states what the reader decided; change those that are wrong.
"""
_CLOSING = """
# Options of `muomics-dl run` go last.
# [run]
# k = 3
"""


def run_settings(path: PathLike) -> dict[str, Any]:
    """Return the ``[run]`` table of a folder's settings as it is, or nothing."""
    file = Path(path).expanduser() / COHORT_FILE
    table = read_toml(file).get("run", {}) if file.is_file() else {}
    if not isinstance(table, dict):
        raise ValueError(f"{file}: run must be a table, under the heading [run].")
    return table


def draft(mdata: Data) -> str:
    """Write the decisions of a reading as settings that lead to the same cohort."""
    lines, stated, source = [], set(), None
    for row in stored_decisions(mdata):
        name = row.option.partition(" = ")[0]
        if not row.option or name in stated:
            continue
        lines += [""] * (row.source != source)
        remark = "".join(filter(str.isprintable, f"{row.decision} ({row.evidence})"))
        lines += [f"# {remark}", row.option]
        stated.add(name)
        source = row.source
    return _OPENING + "\n".join(lines) + "\n" + _CLOSING


def write_draft(folder: PathLike, mdata: Data) -> Path:
    """Save the `draft` in a folder that has no settings yet."""
    path = Path(folder).expanduser() / COHORT_FILE
    if not path.parent.is_dir():
        raise NotADirectoryError(f"{folder} is no folder, so it cannot hold a {COHORT_FILE}.")
    if path.exists():
        raise FileExistsError(f"{path} is already there. Edit it, or remove it to draft another.")
    with replacing(path) as file:
        file.write_text(draft(mdata), "utf-8")
    return path
