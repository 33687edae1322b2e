"""Samples that belong to another patient: each assay is predicted from the patient's others."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..._utils.arrays import Array
from .geometry import Samples

LEAST_PATIENTS = 30
LEAST_SEPARATION = 1.8

_MAX_AXES, _PREDICTOR_AXES = 80, 320
_LEAST_GAIN = 0.3  # of a true pair's usual fit
_ONE_WAY_MARGIN = 0.3
_MAX_COMPARED = 1000
_STRANGER_ODDS = np.log(1e4)


@dataclass(frozen=True)
class Match:
    """How well one modality's samples fit their patients. Arrays run over all patients."""

    fit: Array  # cosine of the sample and its prediction; NaN where there is no other assay
    evidence: Array  # positive where the sample is another's; the larger, the clearer
    owner: Array  # the patient whom such a sample fits, or -1
    separation: float  # of true pairs from strangers, in standard deviations


def match_samples(
    samples: Mapping[str, tuple[Array, Samples]], n_patients: int
) -> dict[str, Match]:
    """Check each modality, given as its patients' rows and their samples."""
    axes = {
        mod: (rows, *x.principal_axes(min(_MAX_AXES, len(x) // 2)))
        for mod, (rows, x) in samples.items()
        if len(x) >= LEAST_PATIENTS and x.points.any()
    }
    if len(axes) < 2:
        return {}
    blocks, width = {}, max(2, _PREDICTOR_AXES // (len(axes) - 1))
    for mod, (rows, scores, weights) in axes.items():
        blocks[mod] = np.zeros((n_patients, min(width, len(weights))), np.float32)
        blocks[mod][rows] = (scores * (weights / weights.mean()) ** 0.25)[:, :width]
    matches = {}
    for mod, (rows, scores, _) in axes.items():
        others = np.hstack([block[rows] for name, block in blocks.items() if name != mod])
        known = others.any(axis=1)
        if known.sum() >= LEAST_PATIENTS:
            scores = scores[known, : known.sum() // 2]
            predicted, observed = _predict(others[known], scores, np.ones(len(scores), bool))
            # Wrong samples blur the regression, so it is fitted again without the worst.
            fit = np.einsum("ij,ij->i", predicted, observed)
            trusted = fit >= min(np.median(fit) / 2, np.quantile(fit, 0.2))
            matches[mod] = _match(
                *_predict(others[known], scores, trusted), rows[known], n_patients
            )
    # One wrong sample also spoils the prediction of its patient's other assays.
    worst = np.max([match.evidence for match in matches.values()], axis=0, initial=0)
    for match in matches.values():
        match.evidence[match.evidence < worst] = 0
    return matches


def _predict(others: Array, scores: Array, trusted: Array) -> tuple[Array, Array]:
    """Return ridge predictions that leave the patient out, and the samples, as unit vectors.

    Only `trusted` patients are learned from. An axis counts by how well it is predicted.
    """
    scores, known = (scores - scores[trusted].mean(axis=0)).astype(np.float32), others[trusted]
    products = known.T @ known
    products[np.diag_indices_from(products)] += np.trace(products) / len(known)
    projector = others @ np.linalg.inv(products)
    leverage = (np.einsum("ij,ij->i", projector, others) * trusted)[:, None]
    fitted = (projector @ (known.T @ scores[trusted]) - leverage * scores) / (1 - leverage)
    fitted /= fitted.std(axis=0).clip(min=1e-12)
    weights = np.sqrt((fitted * scores)[trusted].mean(axis=0).clip(0.01, 1))
    return _unit_rows(fitted * weights), _unit_rows(scores * weights)


def _unit_rows(values: Array) -> Array:
    return values / np.linalg.norm(values, axis=1, keepdims=True).clip(min=1e-12)


def _match(predicted: Array, observed: Array, rows: Array, n_patients: int) -> Match:
    fit = np.einsum("ij,ij->i", predicted, observed)
    usual = np.median(fit)
    # The spread of the cosine over all pairs of strangers, or of true pairs if that is larger.
    strangers = np.sqrt(np.sum((predicted.T @ predicted) * (observed.T @ observed))) / len(fit)
    spread = max(strangers, 1.4826 * np.median(np.abs(fit - usual)), 1e-6)
    match = Match(
        np.full(n_patients, np.nan), np.zeros(n_patients), np.full(n_patients, -1), usual / spread
    )
    match.fit[rows] = fit
    if match.separation < LEAST_SEPARATION:
        return match
    # Of very many samples: those that fit worst, and as many others to show what chance gives.
    worst = np.argsort(fit)[: _MAX_COMPARED // 2]
    spaced = np.arange(0, len(fit), max(1, 2 * len(fit) // _MAX_COMPARED))
    chosen = np.union1d(worst, spaced)
    fits, fit = predicted[chosen] @ observed[chosen].T, fit[chosen]  # patients by samples
    np.fill_diagonal(fits, -np.inf)
    exchange = (fits + fits.T - fit - fit[:, None]) / 2
    owners, gain = exchange.argmax(axis=0), exchange.max(axis=0)
    # The weaker an assay, the more an exchange with the best of all patients gains by chance.
    least = _LEAST_GAIN * usual + 2 * max(0, np.quantile(gain[np.isin(chosen, spaced)], 0.75))
    gain[owners[owners] != np.arange(len(fit))] = -np.inf  # each must be the other's best
    # In a run of shifted names no two samples are exchanged, but each fits a neighbour.
    best, one_way = fits.argmax(axis=0), fits.max(axis=0) - fit
    one_way = np.minimum(one_way, one_way[best]) - _ONE_WAY_MARGIN * usual
    owners, gain = np.where(one_way > gain, best, owners), np.maximum(one_way, gain)
    is_swapped = (gain > least) & (fit + fit[owners] < usual)
    is_swapped &= np.maximum(fit, fit[owners]) < 0.8 * usual
    is_foreign = match.separation * (usual / 2 - fit) / spread > _STRANGER_ODDS
    is_involved = is_swapped | np.isin(np.arange(len(fit)), owners[is_swapped])
    owners = np.where(is_involved[:, None], fits, -np.inf).argmax(axis=0)
    match.owner[rows[chosen]] = np.where(is_swapped, rows[chosen[owners]], -1)
    match.evidence[rows[chosen]] = np.where(
        is_swapped, gain - least, is_foreign * (usual - fit) / 100
    )
    return match
