"""Reading a cohort as the options say, and showing what was decided."""

import shutil
import textwrap
from pathlib import Path
from typing import Any

from .. import _data, datasets, get, io
from .._data import Data
from .._report._words import counted
from .._utils.errors import examples
from ..io._cohort_file import write_draft
from ..io._decisions import Reading
from ..io._settings import CohortSettings
from ..io._tables.cells import open_sheet
from ._console import Console
from ._run_table import with_run_table
from ._settings import PROGRAM, CommandSettings


def read(settings: CommandSettings, source: Path | None = None, **overrides: Any) -> Data:
    """Read the cohort, or another source in the same way."""
    if (source := source or settings.cohort) is None:
        return datasets.acc()
    names = ("clinical", "samples", "patients_in", "decimal", "encoding")
    given = {name: getattr(settings, name) for name in names if getattr(settings, name)}
    return io.read_cohort(source, **given | overrides)


def read_names(path: Path | None) -> list[str]:
    """Read the first column of a file as names."""
    return [row[0] for row in _rows(path) if row[0]] if path else []


def read_feature_map(path: Path | None, features: set[str]) -> dict[str, str] | None:
    """Read a table of two columns that leads to a model's `features`.

    A header is harmless, as it matches nothing.
    """
    if path is None:
        return None
    pairs: dict[str, str] = {}
    for name, *others in _rows(path):
        if len(others := [cell for cell in others if cell]) > 1:
            raise ValueError(f"{path} must have two columns: the cohort's ids, then the model's.")
        if name and others and pairs.setdefault(name, others[0]) != others[0]:
            raise ValueError(f"{path} maps {name!r} to both {pairs[name]!r} and {others[0]!r}.")
    if len(features.intersection(pairs.values())) <= len(features.intersection(pairs)) / 2:
        raise ValueError(
            f"The second column of {path} must hold the model's features, such as "
            f"{examples(sorted(features), 3)}, and the first the cohort's. Are they swapped?"
        )
    return pairs


def _rows(path: Path) -> list[list[str]]:
    with open_sheet(path, Reading(CohortSettings()).file(path)) as sheet:
        return [cells for _, cells in sheet.rows() if not cells[0].startswith("#")]


def check_columns(mdata: Data, option: str, names: list[str]) -> None:
    """Refuse columns that an option names and the cohort lacks."""
    if absent := [name for name in names if not _data.has_column(mdata, name)]:
        present = examples(_data.column_names(mdata), 20) or "no columns"
        raise ValueError(f"{option} names {examples(absent)}, but the clinical data has {present}.")


def check(settings: CommandSettings, console: Console) -> None:
    """Print each decision that reading makes, and on request draft a file that states them."""
    folder = settings.cohort
    assert folder
    if settings.write and folder.is_file():
        raise ValueError(f"--write drafts a cohort.toml in a folder, but {folder} is a file.")
    mdata = read(settings)
    with_run_table({"command": "run", "cohort": folder})
    width = min(shutil.get_terminal_size().columns, 100)
    lines = []
    for source, decisions in get.reading(mdata).groupby("source", sort=False, observed=True):
        lines.append(str(source))
        for row in decisions.itertuples():
            text = f"{row.decision} ({row.evidence})" if row.evidence else row.decision
            lines += textwrap.wrap(text, width, initial_indent="  - ", subsequent_indent="    ")
            if row.option:
                lines.append(f"      in cohort.toml: {row.option}")
        lines.append("")
    lines.append(f"{counted(len(_data.patients(mdata)), 'patient')} in all.")
    for mod, adata in _data.modalities(mdata).items():
        sizes = f"{counted(adata.n_obs, 'patient')}, {counted(adata.n_vars, 'feature')}"
        lines.append(f"  {mod}: {sizes}; read as {_data.kind_of(mdata, mod).replace('_', ' ')}")
    if settings.write:
        lines.append(f"\nWrote {write_draft(folder, mdata)}. Edit whatever is wrong above.")
    elif folder.is_dir() and not (folder / "cohort.toml").exists():
        lines.append(f"\nIf any of this is wrong, '{PROGRAM} check --write' drafts a cohort.toml.")
    console.result("\n".join(lines))
