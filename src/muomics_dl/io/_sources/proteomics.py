"""Protein tables from MaxQuant, FragPipe and DIA-NN."""

import re
from collections import defaultdict

import numpy as np

from ..._utils.errors import examples
from .._decisions import Source
from .._tables.body import find_column
from .._tables.cells import Sheet
from .._tables.column_names import key, words
from .._tables.column_roles import ColumnRoles
from .._tables.header import Header
from .._tables.matrix import read_columns
from .._tables.measurements import Measurements
from .._tables.measures import settle_measure

# Each program's measures, from the best. MaxQuant puts them before the sample, and FragPipe after.
_MAXQUANT = (
    *("LFQ intensity", "Reporter intensity corrected", "Reporter intensity", "Intensity", "iBAQ"),
    *("Ratio H/L normalized", "Ratio H/L", "Reporter intensity count", "iBAQ peptides"),
)
_FRAGPIPE = (
    *("MaxLFQ Intensity", "Intensity", "Razor Intensity", "Unique Intensity", "Total Intensity"),
    *("MaxLFQ Unique Intensity", "MaxLFQ Total Intensity"),
)
_IDS = words("precursorid proteingroup proteinids majorityproteinids proteinid protein")
_GENES = words("genenames genes gene")
_FLAGS = words("reverse decoy potentialcontaminant contaminant")
_DESCRIBING = (
    *(*_IDS, *_GENES, *_FLAGS),
    *words(
        "proteinnames entryname description firstproteindescription onlyidentifiedbysite peptides "
        "nsequences nproteotypicsequences proteotypic strippedsequence modifiedsequence "
        "precursorcharge"
    ),
)
_NOT_A_PROTEIN = re.compile(r"(REV_|CON__|contam_|Cont_|cRAP[-_]|DECOY_)", re.I)
_RUN_ENDING = re.compile(r"\.(d|raw|mzml|wiff|dia)(\.dia)?$", re.I)


def program_of(header: Header) -> str | None:
    """Name the program that wrote a table, by the columns that only it writes."""
    keys = set(header.keys[:1000])
    if {"majorityproteinids", "peptidecountsall"} & keys or any(
        name.startswith(("lfqintensity", "reporterintensity")) for name in keys
    ):
        return "MaxQuant"
    if {"proteinid", "entryname"} <= keys or any(name.endswith("maxlfqintensity") for name in keys):
        return "FragPipe"
    if "proteingroup" in keys and keys & {"proteinnames", "proteinids", "genes"}:
        return "DIA-NN"
    return None


def protein_table(sheet: Sheet, header: Header, source: Source, program: str) -> Measurements:
    """Read one intensity a sample, without decoys and contaminants."""
    keys = header.keys
    if {"run", "localizationprob", "sequence", "peptidesequence"} & set(keys):
        raise ValueError(
            f"{source} is {program}'s table of peptides, precursors or sites. Read its table of "
            "proteins: proteinGroups.txt, combined_protein.tsv or report.pg_matrix.tsv."
        )
    id_column = (
        find_column(
            header, [key(source.stated.id_column or ""), *_IDS][not source.stated.id_column :]
        )
        or 0
    )
    described = {
        j: header.names[j] for j, k in enumerate(keys) if k in _DESCRIBING and j != id_column
    }
    if (genes := find_column(header, _GENES)) in described:
        described[genes] = "gene_name"
    if program == "DIA-NN":
        runs = {j: name for j, name in enumerate(header.names) if j not in {*described, id_column}}
        columns = _without_paths(runs)
    else:
        columns = _measure(header.names, source, program)
    roles = ColumnRoles(id_column, described, list(columns), list(columns.values()), patient_axis=1)
    table = read_columns(sheet, header, roles, source)
    table.names_only_samples = program != "DIA-NN"
    table.axis_evidence = f"{program} wrote it"

    unwanted = np.array([bool(_NOT_A_PROTEIN.match(name)) for name in table.ids(0)])
    for name, cells in table.rows.items():
        if key(str(name)) in _FLAGS:
            unwanted |= (cells == "+").to_numpy()
        elif key(str(name)) == "protein":
            unwanted |= cells.str.match(_NOT_A_PROTEIN).to_numpy(dtype=bool)
    if unwanted.any():
        source.decide(f"left out {unwanted.sum()} proteins", "they are decoys or contaminants")
    table.keep_rows(~unwanted)
    table.rows = table.rows[[name for name in table.rows if key(name) not in _FLAGS]]
    # Perseus and others keep the names of the columns when they take logarithms.
    is_logged = (table.values < 0).any() or not (table.values > 100).any()
    table.kind = "continuous" if is_logged else "intensities"
    if not (table.values < 0).any():
        table.values[table.values == 0] = np.nan
        source.decide("zeros are missing values", f"{program} writes 0 for not quantified")
    return table


def _without_paths(runs: dict[int, str]) -> dict[int, str]:
    short = {j: _RUN_ENDING.sub("", re.split(r"[/\\]", name)[-1]) for j, name in runs.items()}
    return short if len(set(short.values())) == len(runs) else runs


def _measure(names: list[str], source: Source, program: str) -> dict[int, str]:
    """Choose the measure, and return its columns with their samples."""
    measures = _MAXQUANT if program == "MaxQuant" else _FRAGPIPE
    longest_first = sorted(measures, key=len, reverse=True)
    either = "|".join(re.sub(r"\W", r"[\\W_]", measure) for measure in longest_first)
    before, after = (
        rf"(?P<measure>{either})[\W_](?P<sample>.+)",
        rf"(?P<sample>.+?)[\W_](?P<measure>{either})",
    )
    pattern = re.compile(before if program == "MaxQuant" else after, re.I)
    groups: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for j, name in enumerate(names):
        if key(name) not in map(key, measures) and (found := pattern.fullmatch(name)):
            groups[key(found["measure"])][j] = found["sample"]
    offered = [measure for measure in measures if key(measure) in groups]
    if not offered:
        raise ValueError(
            f"{source} is from {program}, and has no intensity for each sample. Quantify with "
            "an experiment's name for each raw file."
        )
    # SILAC's ratios and its summed intensities answer different questions.
    fitting = [m for m in offered if m.startswith("Ratio") or m == offered[0]]
    evidence = f"the best of {program}'s {examples(offered, 10)}"
    chosen = settle_measure(source, offered, fitting, evidence)
    columns = groups[key(chosen)]
    if chosen.startswith("Reporter"):  # a channel's number alone is its sum over the experiments
        return {j: name for j, name in columns.items() if not name.isdigit()} or columns
    if chosen.startswith("Ratio"):
        return {j: n for j, n in columns.items() if not re.match("variability|count|iso|type", n)}
    return columns
