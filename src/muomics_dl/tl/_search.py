"""Choosing a network's settings by cross-validation."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from .. import __version__, _data
from .._data._fingerprints import digest
from .._encode.recipes import SETTINGS, make_recipe
from .._encode.training import visible_units
from .._nn.recipe import Recipe
from .._normalize.scaler_store import KEY as NORMALIZE
from .._presets import apply_preset
from .._search import space
from .._search.checkpoint import Checkpoint
from .._search.folds import Fold, make_folds
from .._search.jobs import describe
from .._search.run import Runner, as_cell, summarize
from .._search.scoring import HIGHER_IS_BETTER
from .._utils.errors import check_choice, check_count
from .._utils.files import PathLike
from .._utils.progress import log
from .._utils.seeds import Rng, resolve_seed
from ._network import prepared_inputs


def search(
    mdata: _data.Data,
    *,
    model: str | None = None,
    preset: str | None = None,
    grid: space.Space | None = None,
    random: space.Space | None = None,
    n_random: int | None = None,
    model_args: Mapping[str, Any] | None = None,
    n_folds: int | None = None,
    folds_used: int | None = None,
    score: str | None = None,
    select: str | None = None,
    mods: str | Iterable[str] | None = None,
    checkpoint: PathLike | None = None,
    memory: float = 1.0,
    n_jobs: int | None = None,
    device: str | None = None,
    rng: Rng = 0,
    key_added: str = "search",
) -> dict[str, Any]:
    """Choose the settings of ``tl.sda`` or ``tl.dbn`` by cross-validation. Outcomes never enter.

    Scaling is fitted inside each fold. Folds and settings of one shape train together. A setting
    that diverges or collapses is recorded, and the rest go on.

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
    n_folds, folds_used
        The parts into which patients are split (3), and how many are held out in turn (all).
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
        A folder for finished work. The same call resumes from it.
    memory
        The gigabytes that the networks of one job may take, beside the data.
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
    plan = apply_preset(
        preset,
        "search",
        space.DEFAULTS,
        model=model,
        n_random=n_random,
        n_folds=n_folds,
        folds_used=folds_used,
        score=score,
        select=select,
    )
    plan["folds_used"] = plan["n_folds"] if plan["folds_used"] is None else plan["folds_used"]
    _check_plan(plan, memory)
    stages = space.stages(grid, random, plan, fixed, seed)
    plan = {name: value for name, value in plan.items() if name not in ("grid", "random")}
    fixed = ({"preset": preset} if preset else {}) | fixed
    recipes = [make_recipe(plan["model"], **fixed | x) for own in stages.values() for x in own]
    _data.modalities(mdata)
    _data.check_key(mdata, key_added)
    scalers, inputs = prepared_inputs(mdata, mods, fixed.get("preset"))
    for recipe in recipes:
        visible_units(recipe, scalers)
    folds = make_folds(
        mdata, scalers, inputs, n_folds=plan["n_folds"], folds_used=plan["folds_used"], seed=seed
    )
    kept = Checkpoint(checkpoint, _identity(folds, recipes, plan, seed))
    runner = Runner(folds, scalers, kept, plan["score"], seed, memory * 1e9, n_jobs, device)
    best, tables = _run_stages(runner, stages, fixed, plan)
    _data.store(
        mdata,
        key_added,
        tool="search",
        params={**plan, "preset": preset, "model_args": fixed, "mods": list(scalers), "seed": seed},
        values={"best": best},
        tables=tables,
        sources=_data.Sources(results=[(mod, NORMALIZE) for mod in scalers]),
    )
    return best


def _check_plan(plan: Mapping[str, Any], memory: float) -> None:
    check_choice("model", plan["model"], ("sda", "dbn"))
    check_choice("score", plan["score"], HIGHER_IS_BETTER)
    check_choice("select", plan["select"], ("best", "gu2019"))
    for name, least in (("n_random", 0), ("n_folds", 2), ("folds_used", 1)):
        check_count(name, plan[name], least)
    if plan["folds_used"] > plan["n_folds"]:
        raise ValueError(f"folds_used={plan['folds_used']} is more than n_folds={plan['n_folds']}.")
    if not memory > 0:
        raise ValueError(f"memory={memory!r} must be a positive number of gigabytes.")


def _identity(
    folds: Sequence[Fold], recipes: Sequence[Recipe], plan: Mapping[str, Any], seed: int
) -> dict[str, str]:
    """Digest what the outcomes depend on."""
    cohorts = [cohort for fold in folds for cohort in (fold.training, fold.held_out)]
    values = [part.numpy() for x in cohorts for assay in x.assays.values() for part in assay]
    return {
        "data or folds": digest(*values),
        "settings": digest(json.dumps([plan, seed], default=int), *map(describe, recipes)),
        "library version": __version__,
    }


def _run_stages(
    runner: Runner,
    stages: Mapping[str, Sequence[Mapping[str, Any]]],
    best: dict[str, Any],
    plan: Mapping[str, Any],
) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    """Run each stage from the best of the one before; return the last one's best, and tables."""
    names = {name for settings in stages.values() for setting in settings for name in setting}
    varied = [name for name in SETTINGS if name in names]
    tables: list[pd.DataFrame] = []
    by_fold = []
    for stage, settings in stages.items():
        recipes = [make_recipe(plan["model"], **{**best, **setting}) for setting in settings]
        outcomes = runner.run(recipes)
        table = summarize(outcomes)
        if table["score"].isna().all():
            raise ValueError(
                f"Every setting failed; the first: {table['failure'].iloc[0]}. Try lower rates."
            )
        winner = space.choose(
            table.assign(corruption=[recipe.corruption for recipe in recipes]),
            plan["select"],
            higher_is_better=HIGHER_IS_BETTER[plan["score"]],
        )
        best = best | {name: getattr(recipes[winner], name) for name in settings[winner]}
        log.info("search: of %d settings in the %s stage, chose %s", len(recipes), stage, best)
        cells = pd.DataFrame([{x: as_cell(getattr(own, x)) for x in varied} for own in recipes])
        start = sum(map(len, tables))
        head = pd.DataFrame({"setting": table.index + start, "stage": stage})
        tables.append(head.join([cells, table]).assign(selected=table.index == winner))
        by_fold.append(outcomes.assign(setting=outcomes["setting"] + start))
    for table in tables[:-1]:
        table["selected"] = False
    return best, {"settings": pd.concat(tables), "folds": pd.concat(by_fold)}
