import pandas as pd
import pytest

from muomics_dl._report._answer import _detail


@pytest.mark.parametrize(
    ("modalities", "by_assay", "expected"),
    [
        ("rna", True, "a clear gap, seen in rna."),
        ("", True, "a gap that no assay shows by itself, so treat it as provisional."),
        ("", False, "a clear gap."),
    ],
)
def test_a_gap_that_no_assay_shows_is_not_called_clear(modalities, by_assay, expected):
    group = {"group": "6", "n_patients": 11, "separation": 0.4, "close_call": False}
    detail = _detail(pd.Series(group | {"modalities": modalities}), by_assay)
    assert detail == f"Group 6, 11 patients: {expected}"
