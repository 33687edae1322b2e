"""What earlier releases stored must open whole, and give what it gave then."""

import io
import json
import lzma
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import muomics_dl as mu

FROZEN = Path(__file__).with_name("frozen")


@pytest.fixture(params=["format_1", "format_2"])
def folder(request):
    return FROZEN / request.param


@pytest.fixture
def cohort(folder, tmp_path):
    path = tmp_path / "cohort.h5mu"
    path.write_bytes(lzma.decompress((folder / "cohort.h5mu.xz").read_bytes()))
    return mu.io.read_cohort(path)


def test_every_stored_result_reads_as_it_did(folder, cohort):
    expected = json.loads(lzma.decompress((folder / "expected.json.xz").read_bytes()))
    assert len(expected) >= 19
    for name, (arguments, text) in expected.items():
        now = getattr(mu.get, name)(cohort, **arguments).to_csv()
        then, now = (pd.read_csv(io.StringIO(table)) for table in (text, now))
        pd.testing.assert_frame_equal(now[then.columns], then, atol=1e-5, obj=name)


@pytest.mark.parametrize(
    ("folder", "name"),
    [(path.parent.name, path.stem) for path in sorted(FROZEN.glob("*/*.safetensors"))],
    indirect=["folder"],
)
def test_a_stored_model_predicts_as_it_did(folder, cohort, name):
    mu.tl.predict(cohort, mu.io.read_model(folder / f"{name}.safetensors"), key_added="now")
    then, now = (mu.get.predict(cohort, key=key) for key in (f"by_{name}", "now"))
    assert then["subtype"].nunique() == 3
    pd.testing.assert_frame_equal(now, then, atol=1e-4)


@pytest.mark.parametrize("folder", ["format_2"], indirect=True)
def test_a_stored_model_labels_another_scale_as_it_did(folder, cohort):
    rescaled = cohort["rna"].copy()
    rescaled.X = np.sqrt(rescaled.X) / 7
    mu.tl.predict(rescaled, mu.io.read_model(folder / "sda.safetensors"))
    then = pd.read_csv(folder / "by_ranks.csv")
    now = pd.read_csv(io.StringIO(mu.get.predict(rescaled).to_csv()))
    assert then["subtype"].nunique() == 3
    pd.testing.assert_frame_equal(now[then.columns], then, atol=1e-4)
