"""cBioPortal studies."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from mudata import MuData

from ..._utils.arguments import as_list
from ..._utils.errors import check_choice, examples
from ..._utils.files import PathLike
from ..._utils.progress import log
from .._assemble import assemble
from .._clinical.records import Clinical, read_records
from .._tables.archives import unpacked
from .._tables.body import cleaned, positions, read_body
from .._tables.cells import existing, open_sheet, read_lines
from .._tables.header import find_header
from .._tables.matrix import read_table
from .._tables.measurements import Measurements, TextSettings, from_long
from .._tables.sample_ids import SAMPLE_CHOICES
from .maf import maf_table

_MODALITIES = {
    "MRNA_EXPRESSION": "rna",
    "COPY_NUMBER_ALTERATION": "cna",
    "METHYLATION": "methylation",
    "PROTEIN_LEVEL": "protein",
    "MUTATION_EXTENDED": "mutations",
}
# Within a modality, the earlier datatype is preferred.
_DATATYPES = ("CONTINUOUS", "LOG2-VALUE", "DISCRETE", "DISCRETE_LONG", "MAF", "Z-SCORE")


def read_cbioportal(
    path: PathLike,
    *,
    profiles: Iterable[str] | None = None,
    clinical: Clinical | None = None,
    samples: str = "primary",
    encoding: str = "utf-8-sig",
) -> MuData:
    """Read a cBioPortal study, as a folder or as its archive.

    The study's meta files say what each table holds. One profile is read for each of ``rna``,
    ``mirna``, ``cna``, ``methylation``, ``protein`` and ``mutations``; measured values are
    preferred to z-scores. Samples that the study lists as sequenced and that have no mutation are
    wild type, and others are missing.

    Parameters
    ----------
    path
        The study's folder, ``.tar.gz`` or ``.zip``.
    profiles
        The profiles to read instead, by the ``stable_id`` of their meta files, which then names
        the modality.
    clinical
        Clinical tables to read before the study's own.
    samples, encoding
        As in :func:`read_cohort`.

    Returns
    -------
    The cohort, as from :func:`read_cohort`.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.io.read_cbioportal("kirc_tcga_pan_can_atlas_2018.tar.gz")  # doctest: +SKIP
    """
    check_choice("samples", samples, SAMPLE_CHOICES)
    options = TextSettings(encoding)
    records = read_records(clinical, options)
    with unpacked(existing(path)) as folder:
        if not any(folder.glob("meta_*.txt")):
            raise ValueError(
                f"{path} is not a cBioPortal study: it has no meta_*.txt files. Pass the study's "
                "own folder or archive, or give plain tables to mu.io.read_cohort."
            )
        metas = _present(folder, encoding)
        described = [
            m for m in metas if m.get("datatype") in ("PATIENT_ATTRIBUTES", "SAMPLE_ATTRIBUTES")
        ]
        described.sort(key=lambda meta: meta["datatype"])
        for table in read_records([folder / meta["data_filename"] for meta in described], options):
            # To the portal, a sample of no stated type is a primary tumour.
            records.append(replace(table, default_code="01" if table.find(["sampleid"]) else ""))
        chosen = _choose(path, metas, profiles)
        tables = {mod: _read_profile(folder, meta, options) for mod, meta in chosen.items()}
    return assemble(tables, records, samples)


def _read_meta(path: Path, encoding: str) -> dict[str, str]:
    pairs = [line.partition(":") for line in read_lines(path, encoding)]
    return {name.strip(): value.strip() for name, _, value in pairs}


def _present(folder: Path, encoding: str) -> list[dict[str, str]]:
    """Read the meta files whose data is there."""
    metas = [_read_meta(path, encoding) for path in sorted(folder.glob("meta_*.txt"))]
    metas = [meta for meta in metas if "data_filename" in meta]
    inside = {path.relative_to(folder).as_posix() for path in folder.rglob("*")}
    if absent := [meta["data_filename"] for meta in metas if meta["data_filename"] not in inside]:
        log.warning(f"The study lacks {examples(absent)}, which its meta files name.")
    return [meta for meta in metas if meta["data_filename"] in inside]


def _modality(meta: dict[str, str]) -> str | None:
    if meta.get("datatype") not in _DATATYPES:
        return None
    mod = _MODALITIES.get(meta.get("genetic_alteration_type", ""))
    if meta.get("generic_assay_type") == "METHYLATION":
        return "methylation"
    return "mirna" if mod == "rna" and meta.get("stable_id", "").startswith("mirna") else mod


def _choose(
    path: PathLike, metas: list[dict[str, str]], profiles: Iterable[str] | None
) -> dict[str, dict[str, str]]:
    for meta in metas:
        if meta.get("datatype") == "LIMIT-VALUE":  # what generic assays call their numbers
            meta["datatype"] = "CONTINUOUS"
    readable = {m.get("stable_id", ""): m for m in metas if m.get("datatype") in _DATATYPES}
    chosen = {}
    if profiles is not None:
        for name in as_list(profiles):
            check_choice("profiles", name, readable)
            chosen[name] = readable[name]
    else:
        for name, meta in sorted(readable.items(), key=lambda item: _preference(*item)):
            mod = _modality(meta)
            if mod is None or chosen.setdefault(mod, meta) is not meta:
                log.info(f"Left out the profile {name!r}; profiles=[...] reads it.")
    if not chosen:
        raise ValueError(f"{path} has no table of measurements that its meta files describe.")
    return chosen


def _preference(name: str, meta: dict[str, str]) -> tuple[int, bool, str]:
    """Put measured values before z-scores, and sequencing before arrays."""
    return _DATATYPES.index(meta["datatype"]), "seq" not in name, name


def _read_profile(folder: Path, meta: dict[str, str], options: TextSettings) -> Measurements:
    path, datatype = folder / meta["data_filename"], meta["datatype"]
    if datatype == "MAF":
        cases = folder / "case_lists" / "cases_sequenced.txt"
        listed = _read_meta(cases, options.encoding) if cases.is_file() else {}
        with open_sheet(path, options.encoding) as sheet:
            return maf_table(sheet, find_header(sheet), listed.get("case_list_ids", "").split())
    table = _read_long(path, options) if datatype == "DISCRETE_LONG" else read_table(path, options)
    table.patient_axis = 1
    table.kind = _kind(meta, table)
    return table


def _kind(meta: dict[str, str], table: Measurements) -> str | None:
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


def _read_long(path: Path, options: TextSettings) -> Measurements:
    with open_sheet(path, options.encoding) as sheet:
        header = find_header(sheet)
        ids = [name for name in ("Hugo_Symbol", "Entrez_Gene_Id") if name in header.names]
        *text, value = positions(sheet, header, [*(ids or ["Hugo_Symbol"]), "Sample_Id", "Value"])
        body = read_body(sheet, header, text, [value])
    *genes, sample_ids = map(cleaned, body.text)
    features = [next(filter(None, names), "") for names in zip(*genes, strict=True)]
    return from_long(str(path), features, sample_ids, body.values[:, 0])
