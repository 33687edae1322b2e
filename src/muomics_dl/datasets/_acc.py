"""The bundled cohort."""

from pathlib import Path

from mudata import MuData

from ..io import read_cohort

_KINDS = {
    "rna": "counts",
    "mirna": "counts",
    "cna": "copy_number",
    "protein": "continuous",
    "mutations": "binary",
}


def acc() -> MuData:
    """Load 92 adrenocortical carcinomas from TCGA."""
    folder = Path(__file__).with_name("acc_tables")
    mdata = read_cohort(folder)
    mods = {}
    for name, kind in _KINDS.items():
        mods[name] = mdata[name]
        mods[name].obs_names = mods[name].obs_names.str[:12]
        mods[name].uns["kind"] = kind
    mdata = MuData(dict(sorted(mods.items())))
    from ..io import add_clinical

    add_clinical(mdata, folder / "clinical.tsv.gz")
    return mdata
