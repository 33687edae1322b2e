"""TCGA cohorts from UCSC Xena."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TypeVar, get_args

from mudata import MuData

from .._utils.arguments import as_list
from .._utils.errors import check_choice
from .._utils.files import PathLike
from ..io import read_cohort
from ..io._decisions import Reading, Source
from ..io._settings import CohortSettings, Samples
from ..io._tables.column_names import words
from ..io._tables.sample_ids import barcode
from ..io._tables.sample_types import SAMPLE_CODES
from ._download import UnreachableError, fetch, fetch_header

_HUB = "https://tcga-xena-hub.s3.us-east-1.amazonaws.com/download"
_CODES = words(
    "ACC BLCA BRCA CESC CHOL COAD COADREAD DLBC ESCA GBM GBMLGG HNSC KICH KIRC KIRP LAML "
    "LGG LIHC LUAD LUNG LUSC MESO OV PAAD PCPG PRAD READ SARC SKCM STAD TGCT THCA THYM UCEC "
    "UCS UVM"
)
# Each assay's kind, and its platforms from the newest. Expression is logged, so it is not counts.
_TABLES = {
    "rna": ("continuous", "HiSeqV2", "GAV2", "HT_HG-U133A", "AgilentG4502A_07_3"),
    "mirna": ("continuous", "miRNA_HiSeq_gene", "miRNA_GA_gene"),
    "protein": ("continuous", "RPPA"),
    "methylation": ("betas", "HumanMethylation450", "HumanMethylation27"),
    "cna": ("copy_number", "Gistic2_CopyNumber_Gistic2_all_thresholded.by_genes"),
}
_NEARLY_AS_MANY = 0.9  # a newer platform is taken if it has this share of the most patients

_T = TypeVar("_T")


def tcga(
    code: str,
    *,
    mods: str | Iterable[str] | None = None,
    platforms: Mapping[str, str] | None = None,
    samples: Samples = "primary",
    cache: PathLike | None = None,
    url: str = _HUB,
) -> MuData:
    """Download a TCGA cohort from UCSC Xena, or load it from the cache.

    Many studies measured an assay on several platforms, whose values cannot be mixed. The one with
    the most patients is read, or a newer one with 90% as many, and a warning says what was left.

    The data is from the TCGA Research Network, and its survival from TCGA-CDR (Liu et al. 2018).
    The hub's own addresses are untried: this is tested against a local server only.

    Parameters
    ----------
    code
        The study, such as ``"KIRC"`` or ``"LGG"``.
    mods
        Any of ``"rna"``, ``"mirna"`` (both logged), ``"protein"``, ``"methylation"`` and ``"cna"``.
        By default all that the study has. Methylation is by far the largest.
    platforms
        The hub's table for an assay, if you want another: ``{"rna": "HiSeqV2"}``.
    samples
        As in :func:`~muomics_dl.io.read_cohort`.
    cache
        The folder for downloads. By default ``muomics_dl`` in the user's cache folder.
    url
        The address of the hub, or of a mirror.

    Returns
    -------
    The cohort, as from :func:`~muomics_dl.io.read_cohort`.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.tcga("KIRC", mods=["rna", "mirna", "protein"])  # doctest: +SKIP
    """
    code = str(code).upper().removeprefix("TCGA-")
    check_choice("code", code, _CODES)
    check_choice("samples", samples, get_args(Samples))
    names = as_list(_TABLES if mods is None else mods)
    for mod in names or [""]:
        check_choice("mods", mod, _TABLES)
    for mod in platforms or {}:
        check_choice("platforms", mod, names)
    hub = url.rstrip("/")
    study, reading = f"{hub}/TCGA.{code}.sampleMap%2F", Reading(CohortSettings(samples))
    clinical = [fetch(f"{study}{code}_clinicalMatrix", f"{code}_clinicalMatrix", cache)]
    name = f"{code}_survival.txt"
    survival = partial(fetch, f"{hub}/survival%2F{name}", name, cache)
    if path := _if_offered(survival, reading.source(name), warn=True):
        clinical.insert(0, path)

    paths: dict[str, Path] = {}
    for mod in names:
        table = (platforms or {}).get(mod) or _platform(mod, study, cache, reading)
        if table is not None:
            paths[mod] = fetch(f"{study}{table}.gz", f"{table}.gz", cache)
        elif mods is not None:
            raise FileNotFoundError(f"{url} has no {' or '.join(_TABLES[mod][1:])} for {code}.")
    if not paths:
        raise FileNotFoundError(f"{url} has none of the assays of {code}.")
    files: dict[str, object] = {path.name: {"os": {"unit": "days"}} for path in clinical}
    files |= {mod: {"kind": _TABLES[mod][0]} for mod in paths}
    mdata = read_cohort(paths, clinical=clinical, samples=samples, settings={"files": files})
    reading.store(mdata)
    return mdata


def _if_offered(download: Callable[[], _T], source: Source, *, warn: bool = False) -> _T | None:
    """Fetch what a study may lack. No refusal is cached, so the next call asks again."""
    try:
        return download()
    except FileNotFoundError:
        source.decide("not read", "the hub does not have it", warn=warn)
    except UnreachableError:
        source.decide("not read", "it is not in the cache, and the hub is out of reach", warn=True)
    return None


def _platform(mod: str, study: str, cache: PathLike | None, reading: Reading) -> str | None:
    """Choose an assay's table by the patients in its header."""
    codes, sizes = SAMPLE_CODES.get(reading.settings.samples), {}
    for table in _TABLES[mod][1:]:
        header = partial(fetch_header, f"{study}{table}.gz", f"{table}.gz", cache)
        if ids := _if_offered(header, reading.source(f"{table}.gz")):
            found = filter(None, map(barcode, ids))
            sizes[table] = len({s.patient for s in found if codes is None or s.code in codes})
    if not sizes:
        reading.source(mod).decide("left out the assay", "no table of it was found", warn=True)
        return None
    chosen = next(t for t, size in sizes.items() if size >= _NEARLY_AS_MANY * max(sizes.values()))
    for table in (table for table in sizes if table != chosen):
        reading.source(f"{table}.gz").decide(
            f"left out, with its {sizes[table]} patients",
            f"{chosen} has {sizes[chosen]}; platforms={{{mod!r}: {table!r}}} reads this one",
            warn=True,
        )
    return chosen
