import pandas as pd
import pytest

import muomics_dl as mu


@pytest.fixture
def write(tmp_path):
    """Write text to a file in the test's folder; "|" stands for a tab."""

    def write_text(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.replace("|", "\t").encode() if isinstance(text, str) else text)
        return path

    return write_text


@pytest.fixture
def read(write):
    """Read one table's text, patients in columns unless told otherwise, as an AnnData."""

    def read_text(text, name="rna.tsv", **options):
        options.setdefault("patients_in", "columns")
        return mu.io.read_cohort({"rna": write(name, text)}, **options)["rna"]

    return read_text


@pytest.fixture
def obs_of(write):
    """Join a clinical table's text to a cohort of the patients given, and return `obs`."""

    def join(text, patients=("P1", "P2", "P3"), **options):
        rna = pd.DataFrame(1.5, index=["g1", "g2"], columns=list(patients))
        clinical = write("clinical.tsv", text) if isinstance(text, str) else text
        return mu.io.read_cohort({"rna": rna}, clinical=clinical, **options).obs

    return join


@pytest.fixture
def settle(write):
    """Expect a folder's refusal, put the first line that it offers into cohort.toml, and read."""

    def read_twice(folder, message):
        with pytest.raises(ValueError, match=message) as refusal:
            mu.io.read_cohort(folder)
        write("cohort.toml", str(refusal.value).partition("settings=): ")[2].partition(", or ")[0])
        return mu.io.read_cohort(folder)

    return read_twice
