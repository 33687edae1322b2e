"""A second sample of a patient adds no evidence to any test of patients."""

import anndata
import pandas as pd
import pytest

import muomics_dl as mu


@pytest.fixture(scope="module")
def cohorts():
    """A cohort, and the same with a metastasis of each patient that sorts before the primary."""
    source = mu.datasets.simulate(n_obs=45, n_vars={"rna": 60}, missing=0)
    once = anndata.AnnData(source["rna"].X, obs=source.obs.loc[source["rna"].obs_names].copy())
    once.obs = once.obs.assign(patient=once.obs_names, sample_type="primary")
    further = once.copy()
    further.obs_names = "0" + once.obs_names
    further.obs["sample_type"] = "metastasis"
    return once, anndata.concat([once, further])


@pytest.mark.parametrize(
    ("tool", "tables"),
    [("survival", ["tests", "curves", "cox"]), ("clinical", ["tests"])],
)
def test_a_patient_counts_once(cohorts, tool, tables):
    for cohort in cohorts:
        getattr(mu.tl, tool)(cohort, groupby="true_subtype")
    for table in tables:
        once, twice = (getattr(mu.get, tool)(cohort, table=table) for cohort in cohorts)
        pd.testing.assert_frame_equal(twice, once)


def test_the_primary_tumour_gives_the_label_and_the_rest_are_counted(cohorts):
    once, twice = (cohort.copy() for cohort in cohorts)
    twice.obs.loc[twice.obs["sample_type"] == "metastasis", "true_subtype"] = "1"
    for cohort in (once, twice):
        mu.tl.survival(cohort, groupby="true_subtype")
    pd.testing.assert_frame_equal(mu.get.survival(twice), mu.get.survival(once))
    left_out = mu.get.survival(twice, table="left_out").set_index("reason")["n_patients"]
    assert left_out["a patient's further sample"] == 45
    twice.obs["patient"] = twice.obs_names
    with pytest.raises(mu.StaleResultError):
        mu.get.survival(twice)
