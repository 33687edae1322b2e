"""The stored measures of quality control, as flags in words."""

import numpy as np
import pandas as pd

from ..._data import Data
from ..screening import near_copies, sample_table
from .sex import recorded_sex

FLAGS = ("failed", "outlier", "duplicate", "mismatch", "sex")


def flag_table(data: Data, mods: list[str]) -> pd.DataFrame:
    """Return a row for each flag of each sample. The `detail` names no patient."""
    sex, copies, rows = recorded_sex(data), near_copies(data).index, []
    for mod in mods:
        if (table := sample_table(data, mod)) is None:
            continue
        failure, duplicate_of, apparent = (
            table[name].to_numpy(object) for name in ("failure", "duplicate_of", "apparent_sex")
        )
        recorded = sex.reindex(table.index).to_numpy(object, na_value="")
        conflict = (recorded != "") & (apparent != "") & (apparent != recorded)
        raised = [failure != "", table["outlier"], duplicate_of != "", table["mismatch"], conflict]
        for flag, row in zip(*np.nonzero(raised), strict=True):
            patient = table.index[row]
            detail = _describe(FLAGS[flag], table.iloc[row], is_copy=patient in copies)
            rows.append((patient, mod, FLAGS[flag], *detail))
    rows.sort(key=lambda row: (FLAGS.index(row[2]), row[1], row[0]))
    columns = ["patient", "modality", "flag", "detail", "other_patient", "left_out"]
    return pd.DataFrame(rows, columns=columns).astype({"left_out": bool})


def _describe(flag: str, sample: pd.Series, *, is_copy: bool) -> tuple[str, str | None, bool]:
    """Return a flag's detail, the other patient concerned, and whether the sample is left out."""
    match flag:
        case "failed":
            return sample["failure"], None, not sample["keep"]
        case "outlier":
            times = 1 / sample["likeness"]
            return (
                f"{times:.1f} times as far from its neighbours as usual",
                None,
                not sample["keep"],
            )
        case "duplicate":
            return "near-identical to another patient's sample", sample["duplicate_of"], is_copy
        case "mismatch" if sample["fits_patient"]:
            return "fits another patient's assays better", sample["fits_patient"], False
        case "mismatch":
            return "fits its patient's other assays no better than a stranger's would", None, False
    return f"looks {sample['apparent_sex']}, against the record", None, False
