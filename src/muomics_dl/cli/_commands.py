"""What each command does, once its options and its output folder have been checked."""

import argparse
from pathlib import Path
from typing import Any

from .. import _data, datasets, io, models, pp, tl
from .._data import Data
from .._report._study import Study
from ..tl._clustering import check_slots
from ._console import Console
from ._output import Output
from ._results import write_results
from ._testing import Tests, check_columns

_DEMO_TITLE = "Adrenocortical carcinoma (TCGA Research Network)"


def carry_out(options: argparse.Namespace, output: Output, console: Console) -> None:
    """Analyse the cohort as the command asks, and write the results."""
    if options.command in ("predict", "validate"):
        study, model = _apply_model(options, console), None
    else:
        study, model = _find_subtypes(options, console)
    name = _DEMO_TITLE if options.command == "demo" else options.cohort.resolve().name
    console.step("Writing the report")
    write_results(study, model, options.title or name, options, output, console)


def _read(options: argparse.Namespace, source: Path, **overrides: Any) -> Data:
    settings = {"patients_in", "decimal", "encoding", "samples", "clinical"}
    return io.read_cohort(source, **{name: getattr(options, name) for name in settings} | overrides)


def _read_cohort(options: argparse.Namespace, console: Console) -> tuple[Data, str]:
    """Return the cohort, and a key for the labels under which it has nothing of the user's."""
    console.step("Reading the cohort")
    mdata = datasets.acc() if options.command == "demo" else _read(options, options.cohort)
    _data.modalities(mdata, options.mods)
    try:
        check_slots(mdata, "subtype")
    except ValueError:
        console.warn("The cohort has its own 'subtype', so in the h5mu ours is 'muomics_subtype'.")
        return mdata, "muomics_subtype"
    return mdata, "subtype"


def _find_subtypes(options: argparse.Namespace, console: Console) -> "tuple[Study, models.Model]":
    from .._nn.device import resolve_device

    resolve_device(options.device)
    if options.normals and options.preset != "young2017":
        raise ValueError("--normals is used only by --preset young2017.")
    if options.batch and options.preset == "young2017":
        raise ValueError("--preset young2017 cannot remove a batch; leave out --batch.")
    mdata, key = _read_cohort(options, console)
    check_columns(mdata, "--batch", [options.batch])
    tests = Tests.planned(options, mdata, console)
    tests.preset = "gu2019" if options.preset == "gu2019" else None

    console.step("Normalising, training and clustering")
    model = tl.subtype(
        mdata,
        k=options.k,
        model=options.model,
        preset=options.preset,
        mods=_prepare(options, mdata),
        model_args={"epochs": options.epochs},
        device=options.device,
        rng=options.seed,
        key_added=key,
    )
    tests.run(mdata, key)
    if len(model.groups) > 1:
        with tests.attempt("importance", "The assays' importance was not measured"):
            tl.importance(mdata, model)
    return Study(mdata, key, tests.skipped), model


def _prepare(options: argparse.Namespace, mdata: Data) -> list[str] | None:
    """Normalise where the options need more than ``tl.subtype`` does; return the assays to use."""
    if options.batch or options.preset == "gu2019":  # also in an h5mu that was normalised before
        pp.normalize(mdata, mods=options.mods, batch=options.batch, preset=options.preset)
    if options.preset != "young2017":
        return options.mods
    if options.normals:
        normals = _read(options, options.normals, samples="all", clinical=None)
    else:
        try:
            normals = _read(options, options.cohort, samples="normal")
        except ValueError as error:
            raise ValueError(
                f"--preset young2017 needs normal tissue: pass --normals. {error}"
            ) from None
    cna = "cna" if "cna" in _data.modalities(mdata) else None
    mods = [mod for mod in options.mods or [] if mod != cna]
    for mod in mods or [None]:
        pp.discretize(mdata, mod, normals=normals, cna=cna)
        pp.filter_bernoulli(mdata, mod)
    return mods or None


def _apply_model(options: argparse.Namespace, console: Console) -> Study:
    model = io.read_model(options.model)
    if not isinstance(model, models.Model):
        raise ValueError(f"{options.model} is an encoder, which knows no subtypes. Pass a model.")
    mdata, key = _read_cohort(options, console)
    shared: dict[str, Any] = {
        name: getattr(options, name) for name in ("mods", "refit_scaling", "abstain")
    }
    key_added = None if key == "subtype" else key
    if options.command == "predict":
        console.step("Labelling")
        tl.predict(
            mdata, model, min_confidence=options.min_confidence, key_added=key_added, **shared
        )
        return Study(mdata, key)

    tests = Tests.planned(options, mdata, console)
    reference = options.reference and io.read_cohort(options.reference)
    console.step("Labelling and validating")
    tl.predict(mdata, model, key_added=key_added, **shared)
    shared |= tests.outcome
    tl.validate(mdata, model, reference=reference, rng=options.seed, **shared)
    tests.run(mdata, key)
    return Study(mdata, key, tests.skipped)
