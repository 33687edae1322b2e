"""Where features lie on the genome: from a table's positions or cytobands, or by gene symbol."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from .._utils.text import natural_key

_BAND_COLUMN = re.compile(r"(cyto(genetic)?|chr(omosome)?)?[ _.]?(band|location)|locus|arm", re.I)
_BAND = re.compile(r"^(?:chr)?(\d{1,2}|X|Y)([pq])(\d+(?:\.\d+)?)?")
_CHROMOSOME = r"\d{1,2}|X|Y"
_LEAST_PLACED = 0.5  # of the features, for a source of places to be believed


@cache
def _human_cytobands() -> pd.Series:
    """Read NCBI Gene's cytobands, which ``scripts/make_cytobands.py`` wrote."""
    path = Path(__file__).with_name("cytobands.tsv.gz")
    return pd.read_csv(path, sep="\t", index_col=0, keep_default_na=False)["cytoband"]


def _bands(var: pd.DataFrame) -> pd.DataFrame:
    """Return the ``chromosome``, ``arm`` and ``number`` from the first source that has most."""
    names = pd.Series(var.index, var.index, dtype=object)
    sources = [var[name] for name in var if _BAND_COLUMN.fullmatch(str(name))]
    # Case counts, since a mouse's Trp53 and Egfr lie elsewhere.
    for source in (*sources, names, names.str.partition("|")[0].map(_human_cytobands())):
        rows, texts = pd.factorize(source.astype(str), use_na_sentinel=False)
        bands = pd.Series(texts).str.extract(_BAND).iloc[rows].set_axis(var.index)
        if bands[0].notna().mean() >= _LEAST_PLACED:
            break
    else:
        bands[:] = np.nan
    return bands.set_axis(["chromosome", "arm", "number"], axis=1).astype(object)


def locate(var: pd.DataFrame) -> pd.DataFrame:
    """Return the features whose place is known, in the genome's order.

    The columns are ``chromosome``, ``start`` and ``end`` (NaN with cytobands alone), and ``arm``
    and ``band`` (NaN with positions alone).
    """
    bands = _bands(var)
    arm = bands["chromosome"] + bands["arm"]
    places = pd.DataFrame(
        {"arm": arm, "band": arm + bands["number"].mask(bands["number"].isna(), "")}
    )
    given = var.reindex(columns=["chromosome", "start", "end"])
    start, end = (pd.to_numeric(given[name], errors="coerce") for name in ("start", "end"))
    chromosome = given["chromosome"].astype(str).str.removeprefix("chr")
    has_position = chromosome.str.fullmatch(_CHROMOSOME) & start.notna()
    if has_position.mean() >= _LEAST_PLACED:
        places = places.assign(
            chromosome=chromosome.where(has_position), start=start, end=end.fillna(start)
        )
        along = start
    else:
        places = places.assign(chromosome=bands["chromosome"], start=np.nan, end=np.nan)
        # Bands are numbered outwards from the centromere.
        along = bands["number"].astype(float).fillna(1) * np.where(bands["arm"] == "p", -1, 1)
    names = sorted(places["chromosome"].dropna().unique(), key=natural_key)
    order = np.lexsort([along, pd.Categorical(places["chromosome"], names).codes])
    return places.iloc[order].dropna(subset="chromosome")
