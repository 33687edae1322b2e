"""The sex that a sample's values show."""

import re

import numpy as np
import pandas as pd

from ... import _data
from ..._clinical.variables import as_text
from ..._data import Data, Matrix
from ..._utils.arrays import Array
from ..feature_names import matches
from ..settings import ScalerSettings

_COLUMN = re.compile(
    r"(patient.|reported.|demographic.)?(sex|gender)(.at.birth|.demographic)?", re.I
)
_SEXES = {
    "m": "male",
    "male": "male",
    "man": "male",
    "f": "female",
    "female": "female",
    "woman": "female",
}
_MALE_GENES = [
    *("RPS4Y1", "DDX3Y", "KDM5D", "EIF1AY", "UTY", "USP9Y"),
    *("ENSG00000129824", "ENSG00000067048", "ENSG00000012817"),
    *("ENSG00000198692", "ENSG00000183878", "ENSG00000114374"),
]
_FEMALE_GENES = ["XIST", "ENSG00000229807"]

_LEAST_OF_A_SEX = 5
_LEAST_CORRELATION = 0.85
_MOST_MARKERS = 0.05  # of the features; more mean that the tumours differ, as with two organs
_LEAST_GAP = 4  # between the sexes, in standard deviations
_NEAR = 0.25  # of that gap


def recorded_sex(data: Data) -> pd.Series:
    """Read the cohort's column of sex as "male" and "female"; all NaN if there is none."""
    names = (name for name in _data.column_names(data) if _COLUMN.fullmatch(name))
    if (name := next(names, None)) is None:
        return pd.Series(np.nan, _data.patients(data), dtype=object)
    return as_text(_data.column(data, name)).map(lambda text: _SEXES.get(str(text).lower()))


def apparent_sex(
    values: Matrix, settings: ScalerSettings, normalized: Array, recorded: pd.Series
) -> Array | str:
    """Return "male", "female" or "" for the patients of `recorded`, whose rows `normalized` has.

    The evidence is XIST and genes of the Y chromosome, and any features that follow the recorded
    sex closely. Tumours often lose Y or XIST, so all the evidence that there is must agree.
    """
    is_male, is_female = (recorded.to_numpy() == sex for sex in ("male", "female"))
    values = values.restrict(recorded.index)
    named = [_genes(values, settings, names) for names in (_MALE_GENES, _FEMALE_GENES)]
    if min(is_male.sum(), is_female.sum()) < _LEAST_OF_A_SEX:
        return _among_one_sex(named[0], named[1], are_men=bool(is_male.sum() > is_female.sum()))
    scores = [
        found if genes is None else genes
        for genes, found in zip(named, _markers(normalized, is_male, is_female), strict=True)
    ]
    if scores[0] is None and scores[1] is not None:  # without XIST, a woman's tumour is no man's
        place = _place(scores[1], is_male, is_female)
        return "" if place is None else np.where(place < _NEAR, "female", "")
    maleness = [_place(x, is_male, is_female) for x in scores if x is not None]
    if not (maleness := [x for x in maleness if x is not None]):
        return ""
    male, female = np.min(maleness, axis=0) > 1 - _NEAR, np.max(maleness, axis=0) < _NEAR
    return np.select([male, female], ["male", "female"], "")


def _genes(values: Matrix, settings: ScalerSettings, names: list[str]) -> Array | None:
    """Return the mean log expression of the named genes, if the modality measures any."""
    if settings.kind not in ("counts", "continuous"):
        return None
    columns = np.flatnonzero(values.features.isin(matches(values.features, names)))
    block = values.read(columns)
    block = block[:, np.isfinite(block).all(axis=0)]
    if not block.size:
        return None
    return (np.log2(block.clip(min=0) + (settings.prior or 1)) if settings.log else block).mean(1)


def _markers(normalized: Array, is_male: Array, is_female: Array) -> list[Array | None]:
    """Return the mean of the features that are high in men, and of those that are high in women."""
    known = is_male | is_female
    sex = np.where(known, is_male - is_male[known].mean(), 0).astype(np.float32)
    lengths = np.sqrt(np.einsum("ij,ij->j", normalized, normalized) * known.mean() * (sex @ sex))
    correlations = sex @ normalized / lengths.clip(min=1e-12)
    sides = [sign * correlations > _LEAST_CORRELATION for sign in (1, -1)]
    are_few = np.sum(sides) <= _MOST_MARKERS * len(correlations)
    return [normalized[:, x].mean(axis=1) if x.any() and are_few else None for x in sides]


def _place(score: Array, is_male: Array, is_female: Array) -> Array | None:
    """Put women's median at 0 and men's at 1, if the score tells the sexes apart."""
    men, women = np.median(score[is_male]), np.median(score[is_female])
    deviations = np.r_[score[is_male] - men, score[is_female] - women]
    if abs(men - women) <= _LEAST_GAP * 1.4826 * np.median(np.abs(deviations)):
        return None
    return (score - women) / (men - women)


def _among_one_sex(y_genes: Array | None, xist: Array | None, *, are_men: bool) -> Array | str:
    """Find the samples that express the other sex's genes, and not the cohort's."""
    if y_genes is None or xist is None:
        return ""
    foreign, native = (x - np.median(x) for x in ((xist, y_genes) if are_men else (y_genes, xist)))
    limit = max(_LEAST_GAP, 2 * _LEAST_GAP * 1.4826 * np.median(np.abs(foreign)))
    return np.where((foreign > limit) & (native < -1), "female" if are_men else "male", "")
