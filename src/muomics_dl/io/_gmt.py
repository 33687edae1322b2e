"""Gene sets."""

from .._utils.files import PathLike
from ._tables.cells import clean, existing, read_lines


def read_gmt(path: PathLike, *, encoding: str = "utf-8-sig") -> dict[str, list[str]]:
    r"""Read gene sets from a GMT file: a name, a description and the genes, on one line a set.

    Parameters
    ----------
    path
        The file, which may be compressed.
    encoding
        The encoding of its text.

    Returns
    -------
    Each set's genes, without repeats, for :func:`~muomics_dl.tl.enrich`. Sets that share a name
    are told apart by their descriptions.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import muomics_dl as mu
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "sets.gmt")
    ...     _ = path.write_text("Hypoxia\tna\tVEGFA\tCA9\n")
    ...     mu.io.read_gmt(path)
    {'Hypoxia': ['VEGFA', 'CA9']}
    """
    by_name: dict[str, dict[str, list[str]]] = {}
    for number, line in enumerate(read_lines(existing(path), encoding), 1):
        cells = [_unquoted(clean(cell)) for cell in line.split("\t")]
        if not any(cells) or cells[0].startswith("#"):
            continue
        if len(cells) < 2 or not cells[0]:
            raise ValueError(
                f"{path}, line {number}: {line.strip()[:60]!r} is not a gene set. A GMT line "
                "has a name, a description and the genes, with tabs between them."
            )
        by_name.setdefault(cells[0], {}).setdefault(cells[1], []).extend(filter(None, cells[2:]))
    sets = {
        name if len(versions) == 1 else f"{name} ({description})": list(dict.fromkeys(genes))
        for name, versions in by_name.items()
        for description, genes in versions.items()
        if genes
    }
    if not sets:
        raise ValueError(f"{path} has no gene set: no line has a name, a description and genes.")
    return sets


def _unquoted(cell: str) -> str:
    """Undo the quotes that a spreadsheet puts round a cell with a comma in it."""
    is_quoted = len(cell) > 1 and cell[0] == cell[-1] == '"'
    return cell[1:-1].replace('""', '"') if is_quoted else cell
