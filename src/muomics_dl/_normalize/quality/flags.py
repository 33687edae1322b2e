"""The stored measures of quality control, as flags in words."""

import pandas as pd

from ..._data import Data
from ..screening import near_copies, sample_table
from .sex import recorded_sex

FLAGS = ("failed", "outlier", "duplicate", "mismatch", "sex")


def flag_table(data: Data, mods: list[str]) -> pd.DataFrame:
    """Return a row for each flag of each sample. The `detail` names no patient."""
    sex, copies, rows = recorded_sex(data).to_dict(), near_copies(data).index, []
    for mod in mods:
        if (table := sample_table(data, mod)) is None:
            continue
        recorded = table.index.map(sex)
        table["sex"] = (
            recorded.notna() & (table["apparent_sex"] != "") & (table["apparent_sex"] != recorded)
        )
        flagged = table[["failure", "outlier", "duplicate_of", "mismatch", "sex"]].astype(bool)
        for patient, sample in table[flagged.any(axis=1)].iterrows():
            rows += [
                (patient, mod, flag, *_describe(flag, sample, is_copy=patient in copies))
                for flag, raised in zip(FLAGS, flagged.loc[patient], strict=True)
                if raised
            ]
    columns = ["patient", "modality", "flag", "detail", "other_patient", "left_out"]
    flags = pd.DataFrame(rows, columns=columns).astype({"left_out": bool})
    return flags.sort_values(
        "flag", key=lambda x: x.map(FLAGS.index), kind="stable", ignore_index=True
    )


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
