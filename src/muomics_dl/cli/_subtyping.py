"""Finding the subtypes as the options say."""

from .. import _data, models, pp, tl
from .._data import Data
from .._utils.errors import examples
from ._reading import check_columns, read
from ._settings import CommandSettings


def check_options(settings: CommandSettings) -> None:
    """Refuse options that contradict each other, before the cohort is read."""
    if settings.normals and settings.preset != "young2017":
        raise ValueError("--normals is used only by --preset young2017.")
    if (settings.batch or settings.regress_out) and settings.preset == "young2017":
        raise ValueError(
            "--preset young2017 cannot correct the data; leave out --batch and --regress-out."
        )
    if both := set(settings.mods) & set(settings.test_only):
        raise ValueError(f"--mods and --test-only both name {examples(both)}.")


def clustered_mods(settings: CommandSettings, mdata: Data) -> list[str]:
    """List the assays that the subtypes are found in."""
    if settings.test_only:
        _data.modalities(mdata, settings.test_only)
    named = _data.modalities(mdata, settings.mods or None)
    if not (mods := [mod for mod in named if mod not in settings.test_only]):
        raise ValueError("--test-only leaves no assay to cluster on.")
    return mods


def batches(settings: CommandSettings, mdata: Data) -> dict[str, list[str]]:
    """Return the columns of batches for each clustered assay that has any."""
    columns: dict[str, list[str]] = {mod: [] for mod in clustered_mods(settings, mdata)}
    for entry in settings.batch:
        is_for_all = "=" not in entry or _data.has_column(mdata, entry)
        mod, _, column = ("", "", entry) if is_for_all else entry.partition("=")
        if not is_for_all and mod not in columns:
            raise ValueError(f"--batch names the assay {mod!r}; choose from {examples(columns)}.")
        check_columns(mdata, "--batch", [column])
        for corrected in columns if is_for_all else [mod]:
            columns[corrected].append(column)
    return {mod: names for mod, names in columns.items() if names}


def find_subtypes(settings: CommandSettings, mdata: Data, key: str) -> "models.Model":
    """Normalise, train and cluster."""
    mods: list[str] | None = clustered_mods(settings, mdata)
    if settings.preset == "young2017":
        mods = _discretize(settings, mdata)
    elif settings.batch or settings.regress_out:
        pp.normalize(
            mdata,
            mods=mods,
            batch=batches(settings, mdata) or None,
            regress_out=settings.regress_out or None,
            preset=settings.preset,
        )
    if settings.keep or settings.keep_flagged:
        pp.qc(mdata, mods=mods, keep=settings.keep_flagged or settings.keep)
    return tl.subtype(
        mdata,
        k=settings.k,
        model=settings.model,
        preset=settings.preset,
        mods=mods if settings.mods or settings.test_only else None,
        model_args={"epochs": settings.epochs},
        device=settings.device,
        rng=settings.seed,
        key_added=key,
    )


def read_normals(settings: CommandSettings) -> Data:
    """Read the normal tissue that Young et al. call aberrance against."""
    if settings.normals:
        return read(settings, settings.normals, samples="all", clinical=None)
    try:
        return read(settings, samples="normal")
    except ValueError as error:
        raise ValueError(
            f"--preset young2017 needs normal tissue: pass --normals. {error}"
        ) from None


def _discretize(settings: CommandSettings, mdata: Data) -> list[str] | None:
    """Call aberrant expression, and return the assays that then hold the calls."""
    normals, present = read_normals(settings), _data.modalities(mdata)
    cna = "cna" if "cna" in present and "cna" not in settings.test_only else None
    named = clustered_mods(settings, mdata) if settings.mods or settings.test_only else []
    mods = [mod for mod in named if mod != cna]
    chosen: list[str | None] = [*mods] or [None]
    for mod in chosen:
        pp.discretize(mdata, mod, normals=normals, cna=cna)
        pp.filter_bernoulli(mdata, mod)
    return mods or None
