import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import muomics_dl as mu

NEW_PROCESS = """
import sys, anndata, numpy, muomics_dl as mu
one = anndata.read_h5ad(sys.argv[2])
mu.tl.predict(one, mu.io.read_model(sys.argv[1]))
numpy.save(sys.argv[3], one.obsm["subtype_probabilities"])
assert not {"torch", "sklearn", "lifelines", "scanpy"} & set(sys.modules)
"""


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def test_a_new_process_gives_one_patient_the_batchs_probabilities(model, new, path, tmp_path):
    batch = new["protein"].copy()
    mu.io.write_h5mu(batch[:1].copy(), tmp_path / "one.h5ad")
    files = [path, tmp_path / "one.h5ad", tmp_path / "out.npy"]
    subprocess.run([sys.executable, "-c", NEW_PROCESS, *map(str, files)], check=True)
    mu.tl.predict(batch, model)
    np.testing.assert_allclose(
        np.load(files[2]), batch.obsm["subtype_probabilities"][:1], atol=1e-7
    )


def test_no_patient_is_in_the_file(training, path):
    content = path.read_bytes()
    assert not any(name.encode() in content for name in training.obs_names)
    counts = {training.n_obs, *(adata.n_obs for adata in training.mod.values())}
    assert not any(counts & set(array.shape) for array in load_file(path).values())


def test_an_encoder_is_saved_too(model, new, path):
    model.encoder.save(path)
    encoder = mu.io.read_model(path)
    assert isinstance(encoder, mu.models.Encoder)
    pd.testing.assert_frame_equal(encoder.transform(new), model.encoder.transform(new))


@pytest.mark.parametrize("preset", ["gu2019", "young2017"])
def test_the_presets_are_saved(training, path, preset):
    if preset == "gu2019":
        mu.pp.normalize(training, preset=preset)
        encoder = mu.tl.sda(training, preset=preset, epochs=30)
    else:
        mu.pp.discretize(training, mod="rna", normals=list(training["rna"].obs_names[:20]))
        encoder = mu.tl.dbn(training, preset=preset, tower_layers=(100,), epochs=2, tune_epochs=1)
    mu.tl.kmeans(training, k=2)
    model = mu.tl.classifier(training, encoder)
    model.save(path)
    mu.tl.predict(training, model, key_added="before")
    mu.tl.predict(training, mu.io.read_model(path), key_added="after")
    np.testing.assert_array_equal(
        *(training.obsm[f"{x}_probabilities"] for x in ("before", "after"))
    )
    known = training.obs.dropna(subset="subtype")
    assert (known["after"] == known["subtype"]).mean() >= 0.97


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:-9] + bytes([content[-9] ^ 1]) + content[-8:],
        lambda content: content.replace(b"basal", b"nasal"),
        lambda content: b"gene\tvalue\n" * 20,
    ],
    ids=["empty", "cut short", "one bit", "a name", "a table"],
)
def test_a_damaged_file_is_refused(path, damage):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=r"model\.safetensors is damaged"):
        mu.io.read_model(path)


def test_newer_foreign_and_absent_files_are_named(path, tmp_path):
    with safe_open(path, framework="numpy") as file:
        header = file.metadata()
    save_file(load_file(path), tmp_path / "newer", header | {"format_version": "3"})
    with pytest.raises(ValueError, match="newer muomics_dl"):
        mu.io.read_model(tmp_path / "newer")
    save_file({"weight": np.ones(2)}, tmp_path / "foreign")
    with pytest.raises(ValueError, match="not a model that muomics_dl saved"):
        mu.io.read_model(tmp_path / "foreign")
    with pytest.raises(FileNotFoundError, match="no model file"):
        mu.io.read_model(tmp_path / "absent")


def test_a_failed_write_loses_nothing(model, path, monkeypatch):
    def fill_the_disk(self, content):
        self.write_text("half")
        raise OSError("No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        model.save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
