"""Choosing a network's settings by cross-validation."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd

from .. import __version__, _data
from .._data._fingerprints import digest
from .._encode.settings import SETTINGS, network_settings
from .._encode.training import visible_units
from .._nn.settings import ModelName, NetworkSettings
from .._normalize.cohort import training_inputs
from .._normalize.scaler_store import KEY as NORMALIZE
from .._presets import Preset
from .._search import space
from .._search.checkpoint import Checkpoint
from .._search.folds import Fold, make_folds
from .._search.jobs import describe
from .._search.run import Runner, as_cell, summarize, workers_device
from .._search.scoring import Score
from .._utils.arguments import Names
from .._utils.files import PathLike
from .._utils.progress import log
from .._utils.seeds import Rng, resolve_seed


def search(
    mdata: _data.Data,
    *,
    model: ModelName | None = None,
    preset: Preset | None = None,
    grid: space.Space | None = None,
    random: space.Space | None = None,
    n_random: int | None = None,
    model_args: Mapping[str, Any] | None = None,
    n_folds: int | None = None,
    folds_used: int | None = None,
    score: Score | None = None,
    select: space.Selection | None = None,
    mods: Names | None = None,
    checkpoint: PathLike | None = None,
    memory: float = 1.0,
    n_jobs: int | None = None,
    device: str | None = None,
    rng: Rng = 0,
    key_added: str = "search",
) -> dict[str, Any]:
    """Choose the settings of ``tl.sda`` or ``tl.dbn`` by cross-validation. Outcomes never enter.

    Settings are scored by how well they reconstruct held-out patients, who enter neither the choice
    of features nor their scaling. A setting that fails to train is recorded, and the rest go on.

    Parameters
    ----------
    mdata
        A cohort that is ready for the model: normalised, or discretised.
    model
        ``"sda"`` (default) or ``"dbn"``.
    preset
        A paper's network and search. ``"gu2019"``: 540 settings, on two halves. ``"young2017"``:
        a DBN on four folds of eight; random rates, epochs and batches, then a grid of layer sizes.
    grid
        For each setting, the values to try in every combination; or a list of such dictionaries.
        With no grid, no `random` and no preset: six settings around the model's defaults.
    random, n_random
        For each setting, a list or a scipy distribution, and how many combinations to draw (20).
        A grid then starts from the best of them. ``n_random=0`` or ``grid={}`` skips a stage.
    model_args
        Settings that are held fixed, also where the preset would vary them.
    n_folds
        The number of parts into which patients are split, 3 by default. More parts leave more
        patients to train on, which matters in a small cohort.
    folds_used
        How many of the parts are held out in turn; by default all. Lower it to save time.
    score
        ``"masked_error"`` (default): the squared error on a hidden fifth of the entries, over that
        of the training mean, averaged over modalities. ``"squared_error"`` and ``"correlation"``
        are those of :func:`~muomics_dl.tl.reconstruction`, summed over modalities.
    select
        ``"best"`` (default), or ``"gu2019"``: the highest corruption among the settings that are
        in the top ten on both the training and the held-out patients.
    mods, device, rng
        As in :func:`~muomics_dl.tl.sda`.
    checkpoint
        A folder for finished work. Give one for a long search: the same call resumes from it.
    memory
        The gigabytes that the networks of one job may take, beside the data. Lower it if memory
        runs out, or to get more and smaller jobs for a cluster.
    n_jobs
        How many jobs run at once, on joblib's active back end; see :doc:`/search`.
    key_added
        The key in `uns`.

    Returns
    -------
    The chosen arguments, for ``mu.tl.sda(mdata, **best)`` or ``tl.dbn``. Writes
    ``uns["search"]``, which :func:`~muomics_dl.get.search` reads.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 200, "protein": 40})
    >>> mu.pp.normalize(mdata)
    >>> best = mu.tl.search(mdata, grid={"corruption": [0.1, 0.4]}, model_args={"epochs": 10})
    >>> sorted(best), len(mu.get.search(mdata))
    (['corruption', 'epochs'], 2)
    """
    seed, fixed = resolve_seed(rng), dict(model_args or {})
    settings = space.search_settings(
        preset,
        model=model,
        n_random=n_random,
        n_folds=n_folds,
        folds_used=folds_used,
        score=score,
        select=select,
    )
    if not memory > 0:
        raise ValueError(f"memory={memory!r} must be a positive number of gigabytes.")
    stages = space.stages(grid, random, settings, preset, fixed, seed)
    fixed = ({"preset": preset} if preset else {}) | fixed
    candidates = [
        network_settings(settings.model, **fixed | x) for stage in stages.values() for x in stage
    ]
    _data.modalities(mdata)
    _data.check_key(mdata, key_added)
    scalers, inputs = training_inputs(mdata, mods, fixed.get("preset"))
    for candidate in candidates:
        visible_units(candidate, scalers)
    folds = make_folds(
        mdata,
        scalers,
        inputs,
        n_folds=settings.n_folds,
        folds_used=settings.folds_used,
        seed=seed,
    )
    device = workers_device(device, n_jobs)
    params = asdict(settings) | {"preset": preset, "seed": seed, "device": device}
    kept = Checkpoint(checkpoint, _identity(folds, candidates, params))
    runner = Runner(folds, scalers, kept, settings.score, seed, memory * 1e9, n_jobs, device)
    best, tables = _run_stages(runner, stages, fixed, settings)
    _data.store(
        mdata,
        key_added,
        tool="search",
        params=params | {"model_args": fixed, "mods": list(scalers)},
        values={"best": best},
        tables=tables,
        sources=_data.Sources(
            columns=_data.sample_columns(mdata), results=[(mod, NORMALIZE) for mod in scalers]
        ),
    )
    return best


def _identity(
    folds: Sequence[Fold], candidates: Sequence[NetworkSettings], params: Mapping[str, Any]
) -> dict[str, str]:
    """Digest what the scores depend on."""
    cohorts = [cohort for fold in folds for cohort in (fold.training, fold.held_out)]
    values = [part for x in cohorts for modality in x.modalities.values() for part in modality]
    return {
        "data or folds": digest(*values),
        "device": params["device"].partition(":")[0],
        "settings": digest(
            json.dumps({**params, "device": None}, default=int), *map(describe, candidates)
        ),
        "library version": __version__,
    }


def _run_stages(
    runner: Runner,
    stages: Mapping[str, Sequence[Mapping[str, Any]]],
    best: dict[str, Any],
    settings: space.SearchSettings,
) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    """Run each stage from the best of the one before; return the last one's best, and tables."""
    names = {name for stage in stages.values() for candidate in stage for name in candidate}
    varied = [name for name in SETTINGS if name in names]
    tables: list[pd.DataFrame] = []
    by_fold = []
    for stage, tried in stages.items():
        candidates = [network_settings(settings.model, **{**best, **x}) for x in tried]
        results = runner.run(candidates)
        table = summarize(results)
        if table["score"].isna().all():
            raise ValueError(
                f"Every setting failed; the first: {table['failure'].iloc[0]}. Try lower rates."
            )
        winner = space.choose(
            table.assign(corruption=[x.corruption for x in candidates]),
            settings.select,
            higher_is_better=settings.score == "correlation",
        )
        best = best | {name: getattr(candidates[winner], name) for name in tried[winner]}
        log.info("search: of %d settings in the %s stage, chose %s", len(candidates), stage, best)
        cells = pd.DataFrame(
            [{name: as_cell(getattr(x, name)) for name in varied} for x in candidates]
        )
        start = sum(map(len, tables))
        head = pd.DataFrame({"setting": table.index + start, "stage": stage})
        tables.append(head.join([cells, table]).assign(selected=table.index == winner))
        by_fold.append(results.assign(setting=results["setting"] + start))
    for table in tables[:-1]:
        table["selected"] = False
    return best, {"settings": pd.concat(tables), "folds": pd.concat(by_fold)}
