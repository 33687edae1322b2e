"""Cohorts with planted subtypes."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData
from scipy.special import expit

from .. import _data
from .._utils.arrays import Array, block_slices
from .._utils.errors import check_choice, check_count
from .._utils.seeds import Rng, resolve_seed, stream

_N_VARS = {"rna": 1000, "methylation": 600, "cna": 400, "protein": 120}
_KIND_BY_NAME = {
    "rna": "counts",
    "mrna": "counts",
    "mirna": "counts",
    "methylation": "betas",
    "meth": "betas",
    "cna": "copy_number",
    "cnv": "copy_number",
    "mutations": "binary",
}
_MARKER_SHARE = 0.1  # of a modality's features, for each subtype
_SHARED_FACTORS, _OWN_FACTORS = 3, 4  # variation within subtypes: across assays, and of one assay


def simulate(
    *,
    n_obs: int = 200,
    n_vars: Mapping[str, int] | None = None,
    n_subtypes: int = 3,
    effect: float = 1.5,
    missing: float = 0.1,
    kinds: Mapping[str, str] | None = None,
    rng: Rng = 0,
) -> MuData:
    """Simulate a cohort with planted subtypes, realistic assays and censored survival.

    Features are correlated within and between assays. Counts are negative binomial with uneven
    depths, betas are bimodal, copy number comes in segments of identical genes, and continuous
    assays have a few missing values.

    Parameters
    ----------
    n_obs
        Number of patients.
    n_vars
        Number of features of each modality. By default ``rna``, ``methylation``, ``cna`` and
        ``protein``.
    n_subtypes
        Number of subtypes, of somewhat unequal sizes; 1 gives a single population.
    effect
        How far a subtype shifts its markers, in standard deviations of the noise.
    missing
        Chance that a patient lacks each assay. Everyone keeps at least one.
    kinds
        Kind of each modality. By default it follows the name: ``rna`` and ``mirna`` are counts,
        ``methylation`` betas, ``cna`` copy number, ``mutations`` binary, any other continuous.
    rng
        Seed or generator.

    Returns
    -------
    A cohort whose ``obs`` has ``true_subtype``, ``os_days``, ``os_event``, ``age``, ``sex`` and
    ``stage``.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 200, "protein": 30})
    >>> mdata.n_obs, list(mdata.obs["true_subtype"].cat.categories)
    (60, ['1', '2', '3'])
    """
    n_vars = dict(sorted((_N_VARS if n_vars is None else n_vars).items()))
    kinds = {mod: (kinds or {}).get(mod, _KIND_BY_NAME.get(mod, "continuous")) for mod in n_vars}
    check_count("n_subtypes", n_subtypes)
    check_count("n_obs", n_obs, minimum=2 * n_subtypes)
    check_count("len(n_vars)", len(n_vars))
    for mod, size in n_vars.items():
        check_count(f"n_vars[{mod!r}]", size)
        check_choice(f"kinds[{mod!r}]", kinds[mod], _data.KINDS)
    if not 0 <= missing < 1:
        raise ValueError(f"missing={missing} must be at least 0 and below 1.")

    seed = resolve_seed(rng)
    cohort = stream(seed, "cohort")
    names = pd.Index([f"P{number:0{len(str(n_obs))}d}" for number in range(1, n_obs + 1)])
    shares = np.linspace(1.5, 1, n_subtypes).cumsum()
    subtypes = cohort.permutation(
        np.searchsorted(shares / shares[-1], (np.arange(n_obs) + 0.5) / n_obs)
    )
    shared = cohort.normal(size=(n_obs, _SHARED_FACTORS))
    measured = cohort.random((n_obs, len(n_vars))) >= missing
    measured[np.arange(n_obs), cohort.integers(len(n_vars), size=n_obs)] |= ~measured.any(axis=1)

    mods = {}
    for rows, (mod, size) in zip(measured.T, n_vars.items(), strict=True):
        assay = stream(seed, "assay", mod)
        values = _assay(kinds[mod], size, subtypes[rows], shared[rows], n_subtypes, effect, assay)
        features = [f"{mod}_{number:0{len(str(size))}d}" for number in range(1, size + 1)]
        mods[mod] = AnnData(
            values, obs=pd.DataFrame(index=names[rows]), var=pd.DataFrame(index=features)
        )
    with _data.mudata_options():
        mdata = MuData(mods)
    clinical = _clinical(subtypes, n_subtypes, stream(seed, "clinical")).set_axis(names)
    for name in clinical:
        mdata.obs[name] = clinical[name].reindex(mdata.obs_names)
    return mdata


def _assay(
    kind: str,
    size: int,
    subtypes: Array,
    shared: Array,
    n_subtypes: int,
    effect: float,
    rng: np.random.Generator,
) -> Array:
    n_obs = len(subtypes)
    factors = np.hstack([shared, rng.normal(size=(n_obs, _OWN_FACTORS))])
    depth = rng.lognormal(0, 0.4, (n_obs, 1))
    # Neighbouring genes share a copy-number segment.
    n_drawn = max(1, size // 3) if kind == "copy_number" else size
    values = np.empty((n_obs, n_drawn), np.float32)
    for block in block_slices(n_drawn, n_obs):
        width = block.stop - block.start
        is_marker = rng.random((n_subtypes, width)) < _MARKER_SHARE
        shifts = effect * is_marker * rng.choice([-1, 1], is_marker.shape)
        loadings = rng.normal(0, 0.2, (factors.shape[1], width))
        signal = shifts[subtypes] + factors @ loadings + rng.normal(size=(n_obs, width))
        values[:, block] = _MEASURE[kind](signal, depth, rng)
    return values if n_drawn == size else values[:, np.arange(size) * n_drawn // size]


def _counts(signal: Array, depth: Array, rng: np.random.Generator) -> Array:
    mean = depth * np.exp(rng.normal(4, 1.8, signal.shape[1]) + 0.45 * signal)
    return rng.poisson(mean * rng.gamma(25, 1 / 25, mean.shape))


def _betas(signal: Array, depth: Array, rng: np.random.Generator) -> Array:
    return expit(rng.choice([-2.2, 0, 1.8], signal.shape[1], p=[0.45, 0.2, 0.35]) + 0.6 * signal)


def _copy_number(signal: Array, depth: Array, rng: np.random.Generator) -> Array:
    steps = np.sign(signal) * np.digitize(np.abs(signal), [1.2, 3.2])
    return np.round(0.4 * steps + rng.normal(0, 0.04, signal.shape), 4)


def _continuous(signal: Array, depth: Array, rng: np.random.Generator) -> Array:
    values = rng.normal(0, 0.5, signal.shape[1]) + 0.4 * signal
    return np.where(rng.random(signal.shape) < 0.005, np.nan, values)


def _binary(signal: Array, depth: Array, rng: np.random.Generator) -> Array:
    return signal > rng.uniform(1.3, 2.6, signal.shape[1])


_MEASURE: dict[str, Callable[[Array, Array, np.random.Generator], Array]] = {
    "counts": _counts,
    "betas": _betas,
    "copy_number": _copy_number,
    "continuous": _continuous,
    "binary": _binary,
}


def _clinical(subtypes: Array, n_subtypes: int, rng: np.random.Generator) -> pd.DataFrame:
    n_obs = len(subtypes)
    risk = np.linspace(0, 1.4, n_subtypes)[subtypes]
    age = rng.normal(61, 11, n_obs).clip(20, 90).round()
    stage = np.digitize(0.4 * risk + rng.normal(size=n_obs), [-0.2, 0.5, 1.3])
    death = rng.exponential(4500 / np.exp(risk + 0.02 * (age - 61) + 0.25 * stage))
    last_seen = rng.uniform(120, 3650, n_obs)
    return pd.DataFrame(
        {
            "true_subtype": pd.Categorical.from_codes(
                subtypes, [str(number + 1) for number in range(n_subtypes)]
            ),
            "os_days": np.ceil(np.minimum(death, last_seen)),
            "os_event": (death <= last_seen).astype(float),
            "age": age,
            "sex": pd.Categorical(rng.choice(["female", "male"], n_obs)),
            "stage": pd.Categorical.from_codes(stage, ["I", "II", "III", "IV"]),
        }
    )
