"""What each command does, once its options and its output folder have been checked."""

from dataclasses import replace
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

from .. import _data, io, models, pl, tl
from .._data import Data
from .._report._files import warm_up
from .._report._study import Study
from .._utils.errors import examples
from ._console import Console
from ._helper import Helper, load
from ._output import COHORT, read_manifest
from ._reading import check_columns, read, read_feature_map, read_names
from ._results import Results
from ._settings import CommandSettings
from ._testing import Tests

_SMALL_BYTES = 20_000_000
_MOST_COPIED = 10**8  # values; copies of a larger cohort would cost too much memory
_TESTING_TOOLS = ("survival", "clinical", "confounders", "differential", "enrich", "gsea")
_SPARE_KEY = "muomics_subtype"
_OUR_COLUMNS = [
    "subtype",
    *(f"subtype_{name}" for name in ("confidence", "consensus", "reason", "route")),
]


def analyze(settings: CommandSettings, console: Console, helper: Helper) -> None:
    """Analyse the cohort as the command asks, and write the results."""
    if settings.command not in ("demo", "run"):
        helper.submit(warm_up)
    commands = {"demo": _run, "run": _run, "signature": _signature}
    commands.get(settings.command, _label)(settings, console, Results(settings, console, helper))


def _run(settings: CommandSettings, console: Console, results: Results) -> None:
    from ._second_pass import subtypes
    from ._subtyping import check_options

    check_options(settings)
    console.step("Reading the cohort")
    # The second process reads a small cohort in less time than this one needs for torch.
    reading = results.helper.submit(read, settings) if _is_small(settings.cohort) else None
    results.helper.submit(_warm_up)
    if not read_manifest(settings.reuse or settings.out):
        load("..tl._subtype")
    mdata = reading.result() if reading else read(settings)
    _spare_memory(mdata, results.helper)
    key = _free_key(mdata, console)
    tests = Tests.planned(settings, mdata)
    model, training = subtypes(settings, mdata, key, console)
    study = Study(mdata, key, tests.skipped, settings.compare_with)
    with results.helper.leaving_a_core():
        tests.run(study, results)
        if len(model.groups) > 1 and "importance" not in training.results[""]:
            with tests.attempt("importance", "The assays' importance was not measured"):
                tl.importance(mdata, model)
                training.results[""].append("importance")  # it changes only with the model
        results.write(study, model, training)


def _signature(settings: CommandSettings, console: Console, results: Results) -> None:
    assert settings.cohort
    console.step("Reading the cohort")
    is_run = "files" in read_manifest(settings.cohort)
    mdata = read(settings, settings.cohort / COHORT if is_run else None)
    _spare_memory(mdata, results.helper)
    groupby = settings.groupby or (_SPARE_KEY if _data.has_column(mdata, _SPARE_KEY) else "subtype")
    if not settings.groupby and not _data.has_column(mdata, groupby):
        raise ValueError("There are no subtypes here. Pass a run's output folder, or --groupby.")
    check_columns(mdata, "--groupby", [groupby])
    mods = list(_data.modalities(mdata, settings.mod))
    usual = mods if len(mods) == 1 else [mod for mod in mods if mod.lower() in ("rna", "mrna")]
    if len(usual) != 1:
        raise ValueError(f"Name the panel's assay with --mod: one of {examples(mods, 20)}.")
    for mod in (None, *_data.modalities(mdata)):  # so that the methods describe only the panel
        for key in _data.stored_keys(mdata, *_TESTING_TOOLS, mod=mod):
            _data.discard(mdata, key, mod=mod)
    console.step("Choosing and cross-validating the panel")
    model = tl.signature(
        mdata,
        usual[0],
        groupby=groupby,
        n_features=settings.n_features,
        features=read_names(settings.features) or None,
        rng=settings.seed,
    )
    results.write(Study(mdata, groupby), model)


def _label(settings: CommandSettings, console: Console, results: Results) -> None:
    assert settings.model_file
    model = io.read_model(settings.model_file)
    if not isinstance(model, models.Model):
        raise ValueError(f"{settings.model_file} is an encoder, with no subtypes. Pass a model.")
    features = {name for names in model.features.values() for name in names}
    feature_map = read_feature_map(settings.feature_map, features)
    console.step("Reading the cohort")
    known = features.union(feature_map or ())
    mdata = read(settings, features=known)  # by which the table of a single patient is oriented
    _spare_memory(mdata, results.helper)
    tests = Tests.planned(settings, mdata) if settings.command == "validate" else None
    reference = settings.reference and io.read_cohort(settings.reference)
    key = _free_key(mdata, console)
    key_added = None if key == "subtype" else key
    labelling: dict[str, Any] = {
        "mods": settings.mods or None,
        "abstain": settings.abstain,
        "feature_map": feature_map,
    }
    results.begin(Study(mdata, key), "reading")
    console.step("Labelling")
    tl.predict(
        mdata, model, min_confidence=settings.min_confidence, key_added=key_added, **labelling
    )
    study = Study(mdata, _predicted_column(mdata, key))
    if tests:
        console.step("Validating")
        time, event = tests.endpoints["survival"]
        labelling |= {"time": time, "event": event}
        tl.validate(mdata, model, reference=reference, rng=settings.seed, **labelling)
        study = replace(study, skipped=tests.skipped, compare_with=settings.compare_with)
        tests.run(study, results)
    results.write(study)


def _is_small(cohort: Path | None) -> bool:
    paths = chain([cohort], cohort.rglob("*")) if cohort else ()
    sizes = accumulate(path.stat().st_size for path in paths if path.is_file())
    return all(size < _SMALL_BYTES for size in sizes)


def _spare_memory(mdata: Data, helper: Helper) -> None:
    if sum(adata.n_obs * adata.n_vars for adata in _data.modalities(mdata).values()) > _MOST_COPIED:
        helper.dismiss()


def _warm_up() -> None:
    """Load what the tests and the figures need, while the first process trains."""
    warm_up()
    for package, names in ((tl, ["survival", "clinical", "confounders"]), (pl, dir(pl))):
        for name in names:
            getattr(package, name)


def _free_key(mdata: Data, console: Console) -> str:
    """Return a key for the labels under which the cohort has nothing of the user's."""
    try:
        _data.check_key(mdata, "subtype")
        _data.check_writable(mdata, _OUR_COLUMNS)
    except ValueError:
        console.warn(f"The cohort has its own 'subtype', so in the h5mu ours is {_SPARE_KEY!r}.")
        return _SPARE_KEY
    return "subtype"


def _predicted_column(mdata: Data, key: str) -> str:
    is_clustered = key in _data.stored_keys(mdata, *_data.CLUSTERING_TOOLS)
    return f"{key}_predicted" if is_clustered else key
