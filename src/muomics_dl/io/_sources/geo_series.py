"""The remarks of a GEO series matrix: what was measured, and on which samples."""

from itertools import takewhile

from .._tables.cells import OPENERS, Sheet

_FIELDS = {
    "!Sample_title": "title",
    "!Sample_source_name_ch1": "source_name",
    "!Sample_platform_id": "platform",
}


def is_series_matrix(sheet: Sheet) -> bool:
    """Say whether a file is a series matrix."""
    return any(cells[0] == "!Sample_geo_accession" for _, cells in sheet.head)


def has_values(sheet: Sheet) -> bool:
    """Say whether the table has rows. That of a sequencing series has none."""
    return sum(not cells[0].startswith("!") for _, cells in sheet.head) > 1


def check_whole(sheet: Sheet) -> None:
    """Refuse a file that lacks its last line. A compressed file shows a cut by itself."""
    if sheet.path and sheet.path.suffix.lower() not in OPENERS:
        with sheet.path.open("rb") as file:
            file.seek(max(0, sheet.path.stat().st_size - 2**16))
            if b"series_matrix_table_end" not in file.read().replace(b"\0", b""):
                raise ValueError(
                    f"{sheet.name} does not end in !series_matrix_table_end, so it is truncated. "
                    "Download it again. If it was cut on purpose, add that line."
                )


def series_modality(sheet: Sheet) -> str:
    """Name the assay for the series' type."""
    types = " ".join(c[-1] for _, c in sheet.head if c[0] == "!Series_type").lower()
    names = {"expression": "rna", "methylation": "methylation", "non-coding": "mirna"}
    names |= {"protein": "protein", "genome variation": "cna"}
    found = [mod for words, mod in names.items() if words in types]
    return found[0] if len(found) == 1 else "rna" if not types else "values"


def sample_characteristics(sheet: Sheet) -> tuple[list[str], list[list[str]]]:
    """Return a header and a row for each sample."""
    remarks = [cells for _, cells in takewhile(lambda row: row[1][0][:1] == "!", sheet.head)]
    ids = next(list(filter(None, c[1:])) for c in remarks if c[0] == "!Sample_geo_accession")
    samples = [{"sample": name} for name in ids]
    for number, (tag, *cells) in enumerate(remarks):
        for sample, cell in zip(samples, cells, strict=False):
            if tag in _FIELDS:
                sample[_FIELDS[tag]] = cell
            elif tag.startswith("!Sample_characteristics") and cell:
                # A sample that lacks a characteristic has its later ones a line higher up.
                name, colon, value = cell.partition(": " if ": " in cell else ":")
                name = name if colon else f"characteristic_{number}"
                name += "_ch2" * tag.endswith("ch2")
                sample[f"{name}.1" if name in sample else name] = value.strip() if colon else cell
    names = list(dict.fromkeys(name for sample in samples for name in sample))
    return names, [[sample.get(name, "") for name in names] for sample in samples]
