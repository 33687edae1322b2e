"""Several methods side by side on one cohort."""

from collections.abc import Iterable, Mapping
from itertools import product
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from .. import _data
from .._cluster.settings import check_k
from .._nn.device import resolve_device
from .._normalize.cohort import training_inputs
from .._normalize.inputs import Inputs
from .._normalize.scaler_store import KEY as NORMALIZE
from .._stats.permutation import default_permutations
from .._survival import logrank
from .._utils.arguments import Names, as_list
from .._utils.errors import check_choice, check_count, examples
from .._utils.progress import log, progress_bar
from .._utils.seeds import Rng, resolve_seed, stream
from ._clustering import as_labels
from ._methods import DEFAULT_METHODS, METHODS, Method, MethodName, chosen_methods
from ._outcomes import outcome_columns, with_outcomes

_FRACTION = 0.8
_CAUTION = "Choosing a method by its survival p-value invalidates that p-value."
_COLUMNS = [
    *("method", "source", "n_patients", "n_groups", "smallest_group", "stability"),
    *("p_value", "p_permutation", "seconds", "note"),
]


def compare(
    mdata: _data.Data,
    *,
    k: int | None = None,
    groupby: str | None = "subtype",
    labels: Names = (),
    methods: MethodName | Iterable[MethodName] = DEFAULT_METHODS,
    mods: Names | None = None,
    n_resamples: int = 3,
    time: str = "os_days",
    event: str = "os_event",
    device: str | None = None,
    rng: Rng = 0,
    key_added: str = "compare",
) -> None:
    """Cluster a cohort by several methods at one k, and set them beside any columns of labels.

    Use it to see whether the subtypes depend on the method. Choosing a method by its survival
    p-value invalidates that p-value: the best of seven random partitions has p < 0.05 about three
    times in ten.

    Parameters
    ----------
    mdata
        A normalised cohort. Its embeddings and labels are left as they are.
    k
        The number of clusters; by default, that of `groupby`.
    groupby
        The subtypes, with which every method is compared. With `k`, the default may be absent.
    labels
        Further columns to compare, such as published subtypes or another tool's.
    methods
        ``"sda"``, ``"dbn"``: the default networks. ``"single"``: the SdA on each assay alone.
        ``"pca"``: principal components of the equally weighted modalities. These are clustered
        by k-means consensus. ``"kmeans"``: k-means on all normalised features, which is the
        comparison of Gu and Zhao (2019). ``"leiden"``, only if asked for: scanpy's Leiden
        clusters of the SdA's embedding, which need the extra ``muomics-dl[leiden]``.
    mods
        The modalities to use; by default, all that are normalised.
    n_resamples
        How often each method is run anew on 80% of the patients, for its stability; 0 for never.
    time, event
        The survival columns. Without the default ones, survival is left out.
    device
        Where the networks train, as in :func:`~muomics_dl.tl.sda`.
    rng
        The seed.
    key_added
        The key in `uns`, and the stem of that in `obsm`.

    Returns
    -------
    Nothing. Writes what :func:`~muomics_dl.get.compare` reads: ``uns["compare"]``, and each
    method's labels in ``obsm["compare_labels"]``.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 100, "protein": 30})
    >>> mu.pp.normalize(mdata)
    >>> mu.tl.compare(mdata, groupby="true_subtype", methods=["pca", "single"], n_resamples=1)
    >>> list(mu.get.compare(mdata)["method"])
    ['true_subtype', 'pca', 'protein alone', 'rna alone']
    """
    seed, names = resolve_seed(rng), as_list(methods)
    for name in names:
        check_choice("methods", name, METHODS)
    check_count("n_resamples", n_resamples, minimum=0)
    device = resolve_device(device)
    outcomes = outcome_columns(mdata, time, event)
    _data.check_key(mdata, key_added)
    _data.check_writable(mdata, [f"{key_added}_labels"], "obsm")
    k, given = _given(mdata, k, groupby, as_list(labels))
    scalers, inputs = training_inputs(mdata, mods)
    check_k(k, int(_FRACTION * len(inputs.patients)), "resampled patients")
    runs = chosen_methods(names, scalers, device)
    if clashes := sorted(set(runs) & set(given)):
        raise ValueError(f"The column {examples(clashes)} has a method's name; rename it.")
    if not runs and not given:
        raise ValueError("There is nothing to compare: name some methods= or labels=.")

    found, records = _run_all(runs, inputs, k, n_resamples, seed)
    partitions = given | found
    records = {name: {"source": "column"} for name in given} | records
    for name, partition in partitions.items():
        sizes = partition.value_counts()
        records[name] |= {"n_patients": partition.count(), "n_groups": len(sizes)}
        records[name] |= {"smallest_group": sizes.min()}
        if len(outcomes) == 2:
            records[name] |= _survival(mdata, partition, time, event, seed)
    table = pd.DataFrame([{"method": name, **row} for name, row in records.items()], None, _COLUMNS)
    with _data.writing(mdata):
        frame = pd.DataFrame(found, inputs.patients) if found else None
        _data.write_obsm(mdata, f"{key_added}_labels", frame, as_frame=True)
        _data.store(
            mdata,
            key_added,
            tool="compare",
            params={
                "k": k,
                "labels": list(given),
                "methods": names,
                "mods": list(scalers),
                "n_resamples": n_resamples,
                "time": time,
                "event": event,
                "seed": seed,
                "device": device,
            },
            sources=_data.Sources(
                partitions=list(given),
                columns=[*outcomes, *_data.sample_columns(mdata)],
                results=[(mod, NORMALIZE) for mod in scalers],
            ),
            tables={"methods": table.fillna({"note": ""}), "agreement": _agreements(partitions)},
            values={"caution": _CAUTION},
        )
    log.info("compare: %d partitions at k = %d. %s", len(partitions), k, _CAUTION)


def _given(
    mdata: _data.Data, k: int | None, groupby: str | None, labels: list[str]
) -> tuple[int, dict[str, pd.Series]]:
    """Resolve k, and read the columns of labels."""
    if k is None:
        if groupby is None:
            raise ValueError("Pass k=, or groupby= a column whose number of groups to use.")
        k = len(_data.compared_groups(mdata, groupby).cat.categories)
    if groupby is not None and (groupby != "subtype" or _data.has_column(mdata, groupby)):
        labels = [groupby, *labels]
    return k, {name: _data.groups(mdata, name) for name in labels}


def _run_all(
    runs: Mapping[str, Method], inputs: Inputs, k: int, n_resamples: int, seed: int
) -> tuple[dict[str, pd.Series], dict[str, dict[str, Any]]]:
    found, records = {}, {}
    with progress_bar("compare", len(runs), "method") as bar:
        for name, method in runs.items():
            record: dict[str, Any] = {"source": "method"}
            try:
                start = perf_counter()
                labels = method(inputs, k, seed)
                record["seconds"] = perf_counter() - start
                found[name] = as_labels(labels.to_numpy(), labels.index)
                record["stability"] = _stability(method, labels, inputs, k, n_resamples, seed)
            except ValueError as error:  # one scarce assay should not cost the whole table
                record["note"] = str(error)
            records[name] = record
            bar.update()
    return found, records


def _stability(
    method: Method, labels: pd.Series, inputs: Inputs, k: int, n_resamples: int, seed: int
) -> float:
    """Return the mean agreement with reruns on resamples, which are the same for all methods."""
    scores, size = [], len(inputs.patients)
    for resample in range(n_resamples):
        rng = stream(seed, "compare", resample)
        drawn = inputs.restrict(rng.permutation(size) < int(_FRACTION * size))
        scores.append(_agreement(labels, method(drawn, k, resolve_seed(rng)))[0])
    return float(np.mean(scores)) if scores else np.nan


def _agreement(first: pd.Series, second: pd.Series) -> tuple[float, int]:
    """Return the adjusted Rand index over the patients who have both labels, and their number."""
    both = pd.concat([first, second], axis=1, keys=[0, 1]).dropna()
    sides = (pd.factorize(both[side])[0] for side in both)
    return adjusted_rand_score(*sides) if len(both) > 1 else np.nan, len(both)


def _agreements(partitions: Mapping[str, pd.Series]) -> pd.DataFrame:
    rows = [
        (first, second, *_agreement(partitions[first], partitions[second]))
        for first, second in product(partitions, repeat=2)
    ]
    return pd.DataFrame(rows, columns=["method", "other", "ari", "n_patients"])


def _survival(
    mdata: _data.Data, labels: pd.Series, time: str, event: str, seed: int
) -> dict[str, Any]:
    try:
        outcomes = with_outcomes(mdata, labels, time, event)
        shuffles = default_permutations(len(outcomes))
        test = logrank(
            outcomes["time"],
            outcomes["event"],
            outcomes["label"],
            n_permutations=shuffles,
            seed=seed,
        )
    except ValueError as error:
        return {"note": f"Survival not tested: {error}"}
    return {"p_value": test.p_value, "p_permutation": test.p_permutation}
