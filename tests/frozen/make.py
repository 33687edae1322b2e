"""Freeze what this release stores, from a simulated cohort: ``python make.py format_2``.

Add a folder when a format changes. Never make an existing one again.
"""

import json
import lzma
import sys
from pathlib import Path

import muomics_dl as mu

BY_MODALITY = ("normalized", "differential", "correlate", "enrich")

if __name__ == "__main__":
    folder = Path(__file__).with_name(sys.argv[1])
    folder.mkdir()
    mdata = mu.datasets.simulate(n_obs=48, n_vars={"rna": 60, "protein": 12}, effect=3)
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
    mu.tl.reconstruction(mdata, model.encoder)
    mu.tl.importance(mdata, model)
    mu.tl.compare(mdata, methods="pca")
    mu.tl.search(mdata, grid={"ridge": [2, 8]}, n_folds=2, model_args=small)
    mu.tl.validate(mdata, model, reference=mdata)
    models = {"sda": model, "dbn": mu.tl.classifier(mdata, mu.tl.dbn(mdata.copy(), **small))}
    for name, own in models.items():
        own.save(folder / f"{name}.safetensors")
        mu.tl.predict(mdata, own, key_added=f"by_{name}")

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
