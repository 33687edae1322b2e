"""Tables with one value a line, such as Olink's."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..._utils.arrays import Array
from ..._utils.errors import examples
from .._decisions import Source
from .._tables.body import cleaned, find_column, positions, read_body
from .._tables.cells import Sheet
from .._tables.column_names import (
    ENTREZ_IDS,
    FEATURE_IDS,
    PATIENT_IDS,
    SAMPLE_IDS,
    SUMMARIES,
    key,
    words,
)
from .._tables.header import Header
from .._tables.matrix import name_the_nameless
from .._tables.measurements import Measurements, check_size, notes
from .._tables.measures import settle_measure
from .._tables.numbers import looks_numeric

SAMPLES = (*SAMPLE_IDS, *PATIENT_IDS)
_FEATURES = (
    *("assay", *FEATURE_IDS, *ENTREZ_IDS),
    *words("analyte metabolite compound marker target variable"),
)
_VALUES = {
    **dict.fromkeys(words("value values expression abundance intensity concentration level ct cq")),
    **dict.fromkeys(words("tpm fpkm normalizedreadcount normalizedexpressionvalue")),
    **dict.fromkeys(words("count counts readcount rawreadcount"), "counts"),
    **dict.fromkeys(words("beta betavalue methylationvalue"), "betas"),
    "npx": "continuous",
}
_OLINK_CONTROLS = ("CONTROL_SAMPLE", "NEG_CTRL", "PLATE_CTRL", "NEGATIVE_CONTROL", "PLATE_CONTROL")


def is_long(header: Header) -> bool:
    """Say whether a table names a sample and a feature on each line."""
    if len(header.names) > 200 or find_column(header, SAMPLES) is None:
        return False
    if (feature := find_column(header, _FEATURES)) is None:
        return False
    # Beside a sample's id, a column of numbers called "protein" is a measurement.
    cells = [row[feature] for row in header.rows if feature < len(row)]
    return key(header.names[feature]) in ENTREZ_IDS or not any(
        "." in c and looks_numeric(c) for c in cells
    )


def long_table(sheet: Sheet, header: Header, source: Source) -> Measurements:
    """Spread the values into features by samples. What is not listed is missing."""
    keys = header.keys
    sample, feature = find_column(header, SAMPLES), find_column(header, _FEATURES)
    assert sample is not None
    assert feature is not None
    if source.stated.id_column:
        (feature,) = positions(sheet, header, [source.stated.id_column])
    fitting = [name for name in header.names if key(name) in _VALUES]
    problem = (
        "has a sample and a feature on each line, and it is not clear which of "
        f"{examples(fitting or header.names, 15)} holds the values. A list of mutations needs a "
        "column Variant_Classification"
    )
    measure = settle_measure(source, header.names, fitting, "one value a line", problem)
    value = header.names.index(measure)
    extra = ("olinkid", "uniprot", "panel", "sampletype", "assaytype", *ENTREZ_IDS, *PATIENT_IDS)
    text = list(dict.fromkeys([sample, feature, *(j for j, k in enumerate(keys) if k in extra)]))
    body = read_body(sheet, header, text, [value], source.decimal)
    lines = pd.DataFrame({keys[j]: cleaned(c) for j, c in zip(text, body.text, strict=True)})
    lines = lines.assign(
        value=body.values[:, 0], _sample=lines[keys[sample]], _id=lines[keys[feature]]
    )
    lines = lines[~lines["_sample"].str.lower().isin(SUMMARIES)]
    if "npx" in keys:
        lines = _olink(lines, source)
    if (lines["_sample"] == "").any():
        raise ValueError(f"{source}: a line has no {header.names[sample]!r}. Name it or remove it.")
    described = {header.names[j]: keys[j] for j in text[2:] if keys[j] in (*extra[:3], *ENTREZ_IDS)}
    # Genes without a symbol are told apart by their other ids.
    identity = lines["_id"]
    for column in set(described.values()).intersection(ENTREZ_IDS):
        identity = identity.where(~identity.isin(["", "NA"]), identity + "\t" + lines[column])
    values, rows, columns = _spread(source, identity, lines["_sample"], lines["value"].to_numpy())
    features, samples = lines.iloc[rows], lines.iloc[columns]
    whose = [k for k in PATIENT_IDS if k in lines and k != keys[sample]][:1]
    table = Measurements(
        source,
        values,
        notes(features["_id"].tolist(), {n: features[k].tolist() for n, k in described.items()}),
        notes(
            samples["_sample"].tolist(), {"patient": samples[whose[0]].tolist()} if whose else {}
        ),
        1,
        _VALUES.get(keys[value]),
        names_only_samples=True,
    )
    if "sampletype" in lines and "npx" not in keys:
        table.columns["sample_type"] = samples["sampletype"].tolist()
    name_the_nameless(table)
    return table


def _olink(lines: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Drop the plates' controls, and keep apart the panels that measure one protein."""
    is_control = lines["_sample"].str.upper().str.startswith(_OLINK_CONTROLS)
    if "sampletype" in lines:
        is_control |= lines["sampletype"].str.upper().str.contains("CONTROL")
    if "assaytype" in lines:
        is_control |= lines["assaytype"].str.lower().str.endswith("_ctrl")
    if is_control.any():
        source.decide(f"left out {is_control.sum()} lines", "they are Olink's controls")
    lines = lines[~is_control]
    for column in lines.columns.intersection(["olinkid", "panel"])[:1]:
        is_shared = lines.groupby("_id")[column].transform("nunique") > 1
        lines = lines.assign(_id=lines["_id"].mask(is_shared, lines["_id"] + "_" + lines[column]))
    return lines


def _spread(
    source: Source, features: Sequence[str], samples: Sequence[str], values: Array
) -> tuple[Array, Array, Array]:
    """Return the matrix, and a line that stands for each of its rows and for each column."""
    rows, feature_ids = pd.factorize(np.asarray(features, dtype=object))
    columns, sample_ids = pd.factorize(np.asarray(samples, dtype=object))
    # A feature listed twice for a sample gets a second row, for the usual rule to merge.
    repeat = pd.Series(rows).groupby(rows * len(sample_ids) + columns).cumcount().to_numpy()
    if 4 * np.count_nonzero(repeat) > len(repeat):
        raise ValueError(
            f"{source} has several lines for many pairs of a sample and a feature. If they are "
            "time points, peptides or replicates, keep one line for each pair, or name them apart."
        )
    rows, slots = pd.factorize(rows + repeat * len(feature_ids))
    check_size(source, len(slots), len(sample_ids))
    spread = np.full((len(slots), len(sample_ids)), np.nan, values.dtype)
    spread[rows, columns] = values
    return spread, np.unique(rows, return_index=True)[1], np.unique(columns, return_index=True)[1]
