import inspect
import subprocess
import sys
from pathlib import Path

import pytest

import muomics_dl as mu
from muomics_dl.pl._style import label

PUBLIC = {
    f"{package}.{name}": getattr(getattr(mu, package), name)
    for package in ("pp", "tl", "get", "pl", "io", "datasets")
    for name in getattr(mu, package).__all__
} | {"report": mu.report}
BANNED = {"copy", "show", "save", "inplace", "random_state", "seed"}


@pytest.mark.parametrize("name", PUBLIC)
def test_signatures_follow_one_pattern(name):
    parameters = inspect.signature(PUBLIC[name]).parameters
    positional = [p.name for p in parameters.values() if p.kind is p.POSITIONAL_OR_KEYWORD]
    assert len(positional) <= (3 if name == "pl.feature" else 2)
    assert not BANNED & set(parameters)
    if name.startswith(("pp.", "tl.", "get.", "pl.")) and name != "pl.save":
        assert positional[0] == "mdata"
        assert set(positional[1:]) <= {"mod", "model", "encoder", "names", "column", "name"}
    if name.startswith("tl.") and name not in ("tl.classifier", "tl.rename", "tl.signature"):
        assert "key_added" in parameters
    for shared, default in (("groupby", "subtype"), ("rng", 0), ("ax", None)):
        assert shared not in parameters or parameters[shared].default == default


@pytest.mark.parametrize("name", PUBLIC)
def test_every_argument_is_documented(name):
    lines = inspect.getdoc(PUBLIC[name]).splitlines()
    documented = {word.strip(" *") for line in lines for word in line.split(",") if line[:1] != " "}
    assert set(inspect.signature(PUBLIC[name]).parameters) <= documented
    assert "Examples" in lines


def test_importing_loads_nothing_heavy():
    code = "import sys, muomics_dl, muomics_dl.cli; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    heavy = {"torch", "scanpy", "lifelines", "matplotlib", "pandas", "numpy"}
    assert not heavy & set(loaded.stdout.split())


def test_the_root_logger_is_left_to_the_user():
    code = "import logging, muomics_dl; muomics_dl.datasets.acc(); assert not logging.root.handlers"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_manual_lists_every_public_function():
    listed = (Path(__file__).parents[1] / "docs" / "api.md").read_text().split()
    assert set(PUBLIC) <= set(listed)


def test_a_long_name_is_shortened_without_being_changed():
    assert label("ENSG00000000597.12|LONGGENENAME597", 24, 1) == "ENSG00000000597…ENAME597"
    assert (
        label("Immune-infiltrated with a long name", 18, 2)
        == "Immune-infiltrated\nwith a long name"
    )
