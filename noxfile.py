"""The project's checks. `nox` runs them all; `nox -s lint` runs one."""

import shutil

import nox

nox.options.default_venv_backend = "uv|virtualenv"

PYTHONS = ["3.11", "3.12", "3.13"]


@nox.session(python=PYTHONS)
def tests(session: nox.Session) -> None:
    """Run the tests and the docstring examples."""
    session.install("-e", ".[test]")
    session.run("pytest", "-n", "auto", *session.posargs)


@nox.session(python=PYTHONS[0], venv_backend="uv")
def lowest(session: nox.Session) -> None:
    """Run the tests with the lowest versions that pyproject.toml declares."""
    session.install("--resolution", "lowest-direct", "-e", ".[test]")
    # Old releases warn of what their own, newer dependencies deprecate.
    quiet = ["-W", "ignore::DeprecationWarning", "-W", "ignore::FutureWarning"]
    session.run("pytest", "-n", "auto", *quiet, *session.posargs)


@nox.session
def lint(session: nox.Session) -> None:
    """Check the style of all code."""
    session.install("ruff")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")


@nox.session
def types(session: nox.Session) -> None:
    """Type-check the library."""
    session.install("-e", ".[lint]")
    session.run("mypy")


@nox.session
def layers(session: nox.Session) -> None:
    """Check that imports point down the layers."""
    session.install("import-linter")
    session.run("lint-imports", env={"PYTHONPATH": "src"})


@nox.session
def docs(session: nox.Session) -> None:
    """Build the manual and execute the tutorials; warnings are errors."""
    session.install("-e", ".[docs]")
    for stale in ("docs/generated", "docs/tutorials"):
        shutil.rmtree(stale, ignore_errors=True)
    session.run("sphinx-build", "-W", "--keep-going", "docs", "docs/_build/html")
