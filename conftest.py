"""Set-up that the tests and the docstring examples share."""

import os

import matplotlib
import matplotlib.pyplot as plt
import pytest

matplotlib.use("agg")


def pytest_configure(config):
    # Workers that each spread over all cores get in one another's way.
    if config.getoption("numprocesses", None):
        os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")
