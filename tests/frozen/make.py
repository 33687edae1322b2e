"""Freeze what this release stores, from a simulated cohort: ``python make.py format_2``.

Add a folder when a format changes. Never make an existing one again.
"""

import json
import lzma
import sys
from pathlib import Path

import numpy as np

import muomics_dl as mu

BY_MODALITY = ("normalized", "differential", "correlate", "enrich", "gsea", "score_sets")

if __name__ == "__main__":
    folder = Path(__file__).with_name(sys.argv[1])
    folder.mkdir()
    simulated = mu.datasets.simulate(n_obs=48, n_vars={"rna": 60, "protein": 12}, effect=3)
    tables = {mod: adata.to_df() for mod, adata in simulated.mod.items()}
    mdata = mu.io.read_cohort(tables, clinical=simulated.obs, patients_in="rows")
    small = {"n_members": 2, "joint_layers": (16, 8)}
    mu.pp.normalize(mdata, batch={"protein": "sex"})
    model = mu.tl.subtype(mdata, k=3, model_args=small, cluster_args={"n_resamples": 10})
    mu.tl.survival(mdata, covariates=["age", "stage"])
    mu.tl.clinical(mdata)
    mu.tl.confounders(mdata)
    mu.tl.differential(mdata, "rna")
    mu.tl.correlate(mdata, "rna")
    sets = {f"set {n}": list(mdata["rna"].var_names[n::3]) for n in range(3)}
    mu.tl.enrich(mdata, "rna", gene_sets=sets)
    mu.tl.gsea(mdata, "rna", gene_sets=sets)
    mu.tl.score_sets(mdata, "rna", gene_sets=sets)
    mu.tl.reconstruction(mdata, model.encoder)
    mu.tl.importance(mdata, model)
    mu.tl.compare(mdata, methods="pca")
    mu.tl.search(mdata, grid={"ridge": [2, 8]}, n_folds=2, model_args=small)
    mu.tl.validate(mdata, model, reference=mdata)
    models = {"sda": model, "dbn": mu.tl.classifier(mdata, mu.tl.dbn(mdata.copy(), **small))}
    models["panel"] = mu.tl.signature(mdata, "rna", n_features=20)
    for name, fitted in models.items():
        fitted.save(folder / f"{name}.safetensors")
        mu.tl.predict(mdata, fitted, key_added=f"by_{name}")

    # On another scale the signatures do the labelling.
    rescaled = mdata["rna"].copy()
    rescaled.X = np.sqrt(rescaled.X) / 7
    mu.tl.predict(rescaled, model)
    mu.get.predict(rescaled).to_csv(folder / "by_ranks.csv")

    calls = {name: {"mod": "rna"} if name in BY_MODALITY else {} for name in mu.get.__all__}
    calls["predict"] = {"key": "by_sda"}
    expected = {
        name: [arguments, getattr(mu.get, name)(mdata, **arguments).to_csv()]
        for name, arguments in calls.items()
    }
    (folder / "expected.json.xz").write_bytes(lzma.compress(json.dumps(expected).encode()))
    mu.io.write_h5mu(mdata, path := folder / "cohort.h5mu")
    path.with_suffix(".h5mu.xz").write_bytes(lzma.compress(path.read_bytes()))
    path.unlink()
