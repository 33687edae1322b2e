"""cBioPortal studies."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from mudata import MuData

from ..._utils.arguments import as_list
from ..._utils.errors import check_choice, examples
from ..._utils.files import PathLike
from .._assemble import assemble
from .._clinical.records import Clinical, read_given, read_records
from .._decisions import Reading, Source
from .._settings import COHORT_FILE, Samples, Settings, cohort_settings, toml_line
from .._tables.archives import unpacked
from .._tables.cells import existing, open_sheet, read_lines
from .._tables.header import find_header
from .._tables.measurements import Measurements
from .formats import read_assay
from .maf import maf_table

Meta: TypeAlias = dict[str, str]

_MODALITIES = {
    "MRNA_EXPRESSION": "rna",
    "COPY_NUMBER_ALTERATION": "cna",
    "METHYLATION": "methylation",
    "PROTEIN_LEVEL": "protein",
    "MUTATION_EXTENDED": "mutations",
}
# Within a modality, the earlier datatype is preferred.
_DATATYPES = ("CONTINUOUS", "LOG2-VALUE", "DISCRETE", "DISCRETE_LONG", "MAF", "Z-SCORE", "SEG")
_WHOLE_GENOME = ("", "NA", "WES", "WXS", "WGS", "WXS/WGS", "WES/WGS")  # in place of a panel


def read_cbioportal(
    path: PathLike,
    *,
    profiles: Iterable[str] | None = None,
    clinical: Clinical | None = None,
    samples: Samples | None = None,
    encoding: str | None = None,
    settings: Settings | None = None,
) -> MuData:
    """Read a cBioPortal study, as a folder or as its archive.

    The study's meta files say what each table holds. One profile is read for each of ``rna``,
    ``mirna``, ``cna``, ``methylation``, ``protein`` and ``mutations``; measured values are
    preferred to z-scores. Samples that the study lists as sequenced and that have no mutation are
    wild type, and others are missing. So is a gene outside a sample's panel.

    Parameters
    ----------
    path
        The study's folder, ``.tar.gz`` or ``.zip``.
    profiles
        The profiles to read instead, by the ``stable_id`` of their meta files, which then names
        the modality.
    clinical
        Clinical tables to read before the study's own.
    samples, encoding, settings
        As in :func:`read_cohort`.

    Returns
    -------
    The cohort, as from :func:`read_cohort`.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.io.read_cbioportal("kirc_tcga_pan_can_atlas_2018.tar.gz")  # doctest: +SKIP
    """
    with unpacked(existing(path)) as folder:
        chosen = None if profiles is None else as_list(profiles)
        stated = cohort_settings(
            settings, folder, samples=samples, encoding=encoding, profiles=chosen
        )
        return read_study(folder, Reading(stated), clinical)


def is_study(folder: Path) -> bool:
    """Say whether a folder has the meta files of a study."""
    named = (path for path in folder.iterdir() if "meta" in path.name.lower())
    return any("cancer_study_identifier" in _read_meta(path, "utf-8-sig") for path in named)


def read_study(folder: Path, reading: Reading, clinical: Clinical | None) -> MuData:
    """Read an unpacked study."""
    files = {p.relative_to(folder).as_posix(): p for p in sorted(folder.rglob("*")) if p.is_file()}
    metas = {name: _read_meta(path, reading.settings.encoding) for name, path in files.items()}
    described = [meta for meta in metas.values() if "data_filename" in meta]
    if not any(name.count("/") == 0 and "data_filename" in meta for name, meta in metas.items()):
        raise ValueError(
            f"{folder} is not a cBioPortal study: it has no meta files that name data. Pass the "
            "study's own folder or archive, or give plain tables to mu.io.read_cohort."
        )
    sources = {name: reading.source(name, str(path)) for name, path in files.items()}
    if absent := [
        meta["data_filename"] for meta in described if meta["data_filename"] not in files
    ]:
        decision = f"the study lacks {examples(absent)}"
        reading.source("meta files").decide(decision, "its meta files name them", warn=True)
    present = {
        name: meta
        for meta in described
        if (name := meta["data_filename"]) in files and sources[name].stated.role != "ignore"
    }

    reading.has_specimens = True
    records, used = read_given(clinical, reading), set()
    for datatype in ("PATIENT_ATTRIBUTES", "SAMPLE_ATTRIBUTES"):
        for name in (name for name, meta in present.items() if meta.get("datatype") == datatype):
            sources[name].decide("read as a clinical table", "its meta file says so")
            records.append(read_records(files[name], sources[name]))
            used.add(name)
    sequenced = [
        sample
        for name, meta in metas.items()
        if meta.get("stable_id", "").endswith("_sequenced") or name.endswith("cases_sequenced.txt")
        for sample in meta.get("case_list_ids", "").split()
    ]
    panels = {
        m.get("stable_id", ""): m["gene_list"].split() for m in metas.values() if "gene_list" in m
    }
    assigned = pd.DataFrame()
    for name in (n for n, meta in present.items() if meta.get("datatype") == "GENE_PANEL_MATRIX"):
        cells = read_records(files[name], sources[name]).cells
        assigned = cells.set_index(cells.columns[0])
        sources[name].decide("read as the samples' gene panels", "its meta file says so")
        used.add(name)

    tables = {}
    for mod, meta in _choose(folder, present, sources, reading).items():
        name = meta["data_filename"]
        sources[name].decide(f"read as the assay {mod!r}", "its meta file says so")
        on_panel = assigned.get(meta.get("stable_id"), pd.Series(dtype=object))
        profiled = sequenced or on_panel.index[~on_panel.isin(["", "NA"])].tolist()
        tables[mod] = table = _read_profile(files[name], meta, sources[name], profiled)
        if meta["datatype"] in ("MAF", "DISCRETE", "DISCRETE_LONG"):
            _blank_off_panel(table, on_panel, meta.get("gene_panel", ""), panels)
        used.add(name)
    told = {row.source for row in reading.decisions}
    for name in files.keys() - used - told - {COHORT_FILE}:
        if not metas[name] and not files[name].name.startswith("."):
            why = "this kind of data is not read" if name in present else "no meta file names it"
            is_data = name not in present and files[name].name.startswith("data_")
            sources[name].decide("not read", why, warn=is_data)
    return assemble(tables, records, reading)


def _read_meta(path: Path, encoding: str) -> Meta:
    """Read a meta file, a case list or a gene panel. Any other file has no such entries."""
    with suppress(ValueError):
        if path.is_file() and path.stat().st_size < 2**24:
            pairs = [line.partition(":") for line in islice(read_lines(path, encoding), 30)]
            meta = {name.strip(): value.strip() for name, _, value in pairs}
            if meta.keys() & {
                "cancer_study_identifier",
                "data_filename",
                "stable_id",
                "case_list_ids",
            }:
                return meta
    return {}


def _blank_off_panel(
    table: Measurements, assigned: pd.Series, default: str, panels: dict[str, list[str]]
) -> None:
    """Make a gene missing in the samples whose panel lacks it."""
    of_sample = pd.Series([assigned.get(name, default) for name in table.ids(1)])
    for panel, columns in of_sample.groupby(of_sample).indices.items():
        if panel not in panels and panel.upper() in _WHOLE_GENOME:
            continue
        values = table.values[:, columns]
        if panel in panels:
            is_off, evidence = ~table.rows.index.isin(panels[panel]), "its list of genes lacks them"
        else:
            is_off = ~(np.abs(values) > 0).any(axis=1)
            evidence = "the study lacks its list of genes, and no sample on it has them altered"
        table.values[:, columns] = np.where(is_off[:, None] & (values == 0), np.nan, values)
        if is_off.any():
            decision = f"made {is_off.sum()} genes missing in {len(columns)} samples on {panel!r}"
            table.source.decide(decision, evidence, warn=panel not in panels)


def _modality(meta: Meta) -> str | None:
    if meta.get("datatype") not in _DATATYPES:
        return None
    mod = _MODALITIES.get(meta.get("genetic_alteration_type", ""))
    if meta.get("generic_assay_type") == "METHYLATION":
        return "methylation"
    return "mirna" if mod == "rna" and meta.get("stable_id", "").startswith("mirna") else mod


def _choose(
    folder: Path, metas: dict[str, Meta], sources: dict[str, Source], reading: Reading
) -> dict[str, Meta]:
    for meta in metas.values():
        if meta.get("datatype") == "LIMIT-VALUE":  # what generic assays call their numbers
            meta["datatype"] = "CONTINUOUS"
    readable = {
        meta.get("stable_id", meta["datatype"].lower()): meta
        for meta in metas.values()
        if meta.get("datatype") in _DATATYPES
    }
    chosen, asked = {}, reading.settings.profiles
    for name in asked or ():
        check_choice("profiles", name, readable)
        chosen[name] = readable[name]
    for name, meta in sorted(readable.items(), key=lambda item: _preference(*item)):
        if asked is None and (mod := _modality(meta)):
            chosen.setdefault(mod, meta)
        if meta not in chosen.values():
            evidence = f"one profile is read for each assay; profiles=[{name!r}] reads this one"
            option = toml_line("profiles", value=asked) if asked else ""
            sources[meta["data_filename"]].decide("not read", evidence, option)
    if not chosen:
        raise ValueError(f"{folder} has no table of measurements that its meta files describe.")
    return chosen


def _preference(name: str, meta: Meta) -> tuple[int, bool, str]:
    """Put measured values before z-scores, and sequencing before arrays."""
    return _DATATYPES.index(meta["datatype"]), "seq" not in name, name


def _read_profile(path: Path, meta: Meta, source: Source, sequenced: list[str]) -> Measurements:
    if meta["datatype"] == "MAF":
        with open_sheet(path, source) as sheet:
            return maf_table(sheet, find_header(sheet), source, sequenced)
    table = read_assay(path, source)
    table.patient_axis, table.kind, table.names_only_samples = 1, _kind(meta, table), True
    return table


def _kind(meta: Meta, table: Measurements) -> str | None:
    mod = _modality(meta)
    if mod == "cna":
        return "copy_number"
    if meta["datatype"] != "CONTINUOUS":
        return "continuous"
    # Studies keep the usual names for values that they have since logged or centred.
    if (table.values < 0).any():
        return "continuous"
    if mod == "methylation" and not (table.values > 1).any():
        return "betas"
    described = f"{meta.get('profile_name')} {meta.get('profile_description')}".lower()
    is_rsem = "rsem" in described and not re.search("log|tpm|[fr]pkm", described)
    return "counts" if is_rsem and (table.values > 1000).any() else None
