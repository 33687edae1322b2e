import pytest

import muomics_dl as mu


@pytest.fixture
def normalized(mdata):
    mu.pp.normalize(mdata)
    return mdata


@pytest.fixture
def min_max(mdata):
    mu.pp.normalize(mdata, preset="gu2019")
    return mdata
