import json
import re
import shutil
import signal
import subprocess
import sys

import mudata
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import muomics_dl as mu
from muomics_dl._report import _files, _page
from muomics_dl.cli import _helper, main
from muomics_dl.cli._console import for_readers, in_shell_terms

FORMULA = "=HYPERLINK(1)"


def command(*words):
    return main([str(word) for word in words])


def write_cohort(cohort, folder, columns=("os_days", "os_event", "age", "stage")):
    folder.mkdir()
    for mod, adata in cohort.mod.items():
        adata.to_df().T.to_csv(folder / f"{mod}.tsv", sep="\t")
    if columns:
        cohort.obs[list(columns)].rename_axis("patient").to_csv(folder / "clinical.tsv", sep="\t")
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def labels_in(folder):
    return pd.read_csv(folder / "labels.csv", index_col=0, dtype={"subtype": str})["subtype"]


def blank_image(plot, figure_format):
    return _files.Image(
        plot.caption, *[_files.File(plot.name.strip("_"), figure_format, b"")] * 2, 1, 1
    )


@pytest.fixture(scope="module", autouse=True)
def one_process_and_blank_figures():
    """Drawing is most of a small run's time. The demo and the report's tests cover it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_page, "draw", blank_image)
        patch.setattr(_helper, "usable_cores", lambda: 1)
        yield


@pytest.fixture
def unrendered_figures(monkeypatch):
    monkeypatch.setattr(_page, "draw", _files.draw)
    monkeypatch.setattr(mu.pl, "save", lambda *_, **__: None)


@pytest.fixture(scope="module")
def cohort():
    cohort = mu.datasets.simulate(n_obs=150, n_vars={"rna": 200, "protein": 40}, effect=2.5)
    cohort["protein"].var_names = [FORMULA, *cohort["protein"].var_names[1:]]
    return cohort


@pytest.fixture(scope="module")
def first(cohort, tmp_path_factory):
    return write_cohort(cohort[:100], tmp_path_factory.mktemp("cli") / "first")


@pytest.fixture(scope="module")
def second(cohort, first):
    return write_cohort(cohort[100:], first.with_name("second"))


@pytest.fixture(scope="module")
def results(cohort, first):
    genes = cohort["rna"].var_names
    sets = first.with_name("sets.gmt")
    sets.write_text("\n".join("\t".join([f"set {n}", "", *genes[n::5]]) for n in range(5)))
    out = first.with_name("results")
    assert command("run", first, "-o", out, "--k", 3, "--seed", 4, "--gene-sets", sets, "-q") == 0
    return out


def test_run_writes_the_whole_analysis(cohort, results):
    labels = labels_in(results)
    assert adjusted_rand_score(labels, cohort.obs["true_subtype"][labels.index]) > 0.9
    saved = mudata.read_h5mu(results / "cohort.h5mu")
    assert list(mu.get.subtype(saved)["subtype"]) == list(labels)
    assert saved.uns["subtype"]["params"]["seed"] == 4
    assert "cox_adjusted" in set(mu.get.survival(saved)["test"])
    assert mu.io.read_model(results / "model.safetensors").groups == ["1", "2", "3"]
    listed = json.loads((results / "muomics-dl.json").read_text())["files"]
    assert {results / name for name in [*listed, "muomics-dl.json"]} == set(contents(results))
    assert {"report.html", "figures/kaplan_meier.png", "tables/pathways_rna.csv"} <= set(listed)


@pytest.fixture
def again(first, results, tmp_path):
    """Copies of the cohort and of its results, and the words that run the one into the other."""
    folder, out = (
        shutil.copytree(first, tmp_path / "in"),
        shutil.copytree(results, tmp_path / "out"),
    )
    return folder, out, ("run", folder, "-o", out, "--k", 3, "--seed", 4, "--overwrite")


def test_a_second_pass_gives_what_the_first_gave(results, again, monkeypatch):
    _, out, words = again
    monkeypatch.setattr(mu.tl, "subtype", None)
    assert command(*words, "--gene-sets", results.with_name("sets.gmt"), "--title", "first") == 0
    for path in (results / "report.html", results / "labels.csv", *results.glob("tables/*")):
        assert (out / path.relative_to(results)).read_bytes() == path.read_bytes()


def test_a_second_pass_changes_all_but_the_subtypes(cohort, results, again, monkeypatch):
    folder, out, words = again
    clinical = pd.read_csv(folder / "clinical.tsv", sep="\t", index_col=0)
    clinical["pfs_days"], clinical["pfs_event"] = clinical["os_days"] // 2, clinical["os_event"]
    clinical["published"] = cohort.obs["true_subtype"].cat.rename_categories(list("xyz"))
    clinical.to_csv(folder / "clinical.tsv", sep="\t")
    cohort[:101]["rna"].to_df().iloc[:, :60].T.to_csv(folder / "extra.tsv", sep="\t")
    gene = cohort["rna"].var_names[-1]
    (folder / "cohort.toml").write_text(
        f"""[run]
        names = {{1 = "Immune, hot", 2 = "overruled"}}
        endpoints = ["os", "pfs"]
        exclude_genes = ["{gene.lower()}", "=HYPER*"]
        test_only = "extra"
        compare_with = ["published"]
        figure_format = "pdf"
        patient_ids = false
        """
    )
    monkeypatch.setattr(mu.tl, "subtype", None)
    assert command(*words, "--names", "1=Immune, hot", "2=1") == 0
    expected = labels_in(results).replace({"1": "Immune, hot", "2": "1"})
    assert labels_in(out).dropna().equals(expected.dropna())
    assert mu.io.read_model(out / "model.safetensors").groups == ["Immune, hot", "1", "3"]
    saved = mudata.read_h5mu(out / "cohort.h5mu")
    assert mu.get.verdict(saved)["k"] == 3
    assert mu.get.survival(saved, key="survival_pfs")["p_value"].count()
    for mod, feature in (("rna", gene), ("protein", FORMULA)):
        tests = mu.get.differential(saved, mod)
        assert set(tests.loc[tests["reason"] == "excluded", "feature"]) == {feature}
        assert not tests.loc[tests["feature"] == feature, "p_value"].count()
    assert (out / "tables" / "markers_extra.csv").exists()
    assert {path.suffix for path in (out / "figures").iterdir()} == {".pdf"}
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "agree with published" in page
    assert cohort.obs_names[0] not in page

    third = out.with_name("third")
    assert command(*words, "-o", third, "--reuse", out, "--names", "3=Last") == 0
    assert labels_in(third).dropna().equals(labels_in(results).replace({"3": "Last"}).dropna())


def test_an_option_that_is_not_repeated_is_named(again, capsys):
    _, out, words = again
    assert command(*words) == 0
    assert "had --gene-sets, which this one lacks" in capsys.readouterr().err
    assert not (out / "tables" / "pathways_rna.csv").exists()


def test_one_patient_in_a_file_of_any_name_is_labelled(cohort, results, tmp_path):
    patient = cohort["rna"].obs_names[-1]
    cohort["rna"].to_df().loc[patient].rename_axis("gene").to_csv(tmp_path / "patient.csv")
    model, out = results / "model.safetensors", tmp_path / "out"
    assert command("predict", tmp_path / "patient.csv", "--model", model, "-o", out) == 0
    assert list(labels_in(out).dropna().index) == [patient]


@pytest.mark.parametrize(
    ("options", "changed"),
    [
        (("--seed", 5), "--seed"),
        (("--test-only", "protein"), "the choice of assays"),
        (("--regress-out", "age"), "--regress-out"),
        ((), "the assay rna"),
        ((), "cohort.h5mu"),
    ],
)
def test_subtypes_are_not_reused_once_their_source_changes(again, capsys, options, changed):
    folder, out, words = again
    if changed == "the assay rna":
        table = pd.read_csv(folder / "rna.tsv", sep="\t", index_col=0)
        table.iloc[0, 0] += 1
        table.to_csv(folder / "rna.tsv", sep="\t")
    if changed == "cohort.h5mu":
        (out / changed).write_bytes((out / changed).read_bytes() + b" ")
    assert command(*words, "--reuse", out, *options) == 1
    assert f"as {changed} changed" in capsys.readouterr().err


def test_names_are_not_put_onto_groups_that_have_changed(again, capsys):
    _, out, words = again
    before = contents(out)
    assert command(*words, "-k", 8, "--names", "1=A,2=B,3=C") == 1
    assert "holds other patients than in the earlier run" in capsys.readouterr().err
    assert contents(out) == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("endpoint = 'os'", "Did you mean endpoints?"),
        ("k = 'three'", "k: 'three' is not a whole number"),
        ("k = [2, 3]", "one value"),
        ("patient_ids = 'no'", "must be true or false"),
        ("overwrite = true", "no such key"),
    ],
)
def test_a_bad_line_of_the_run_table_is_named(again, capsys, line, message):
    (again[0] / "cohort.toml").write_text(f"[run]\n{line}\n")
    assert command(*again[2]) == 1
    error = capsys.readouterr().err
    assert "cohort.toml, [run]" in error
    assert message in error


def test_check_shows_the_reading_and_drafts_a_file_once(again, capsys):
    folder = again[0]
    assert command("check", folder) == 0
    printed = " ".join(capsys.readouterr().out.split())
    for decision in mu.get.reading(mu.io.read_cohort(folder))["decision"]:
        assert decision in printed
    assert not (folder / "cohort.toml").exists()
    assert command("check", folder, "--write") == 0
    drafted = (folder / "cohort.toml").read_text() + "# edited\n"
    (folder / "cohort.toml").write_text(drafted)
    assert command("check", folder, "--write") == 1
    assert (folder / "cohort.toml").read_text() == drafted


def test_users_text_stays_text_in_a_spreadsheet(results):
    features = set(pd.read_csv(results / "tables" / "markers_protein.csv")["feature"])
    assert f"'{FORMULA}" in features
    assert FORMULA not in features


def test_predict_gives_the_librarys_labels(results, second, tmp_path, capsys):
    model = results / "model.safetensors"
    assert command("predict", second, "--model", model, "-o", tmp_path) == 0
    expected = mu.io.read_cohort(second)
    mu.tl.predict(expected, mu.io.read_model(model))
    assert labels_in(tmp_path).dropna().to_dict() == expected.obs["subtype"].dropna().to_dict()
    assert f"{expected.obs['subtype'].count()} of 50 patients labelled" in capsys.readouterr().out


def test_a_panel_labels_a_cohort_that_has_only_its_genes(cohort, results, tmp_path, capsys):
    panel, out = tmp_path / "panel", tmp_path / "out"
    assert command("signature", results, "--n-features", 20, "-o", panel) == 0
    assert "A panel of 20 rna features" in capsys.readouterr().out
    assert "log-rank" not in (panel / "report.html").read_text(encoding="utf-8")
    weights = pd.read_csv(panel / "signature.csv")
    genes = [gene for gene in weights["feature"] if gene in cohort["rna"].var_names]
    assert len(genes) == 20
    probes = {gene: f"probe{number}" for number, gene in enumerate(genes)}
    (tmp_path / "new").mkdir()
    measured = cohort[100:]["rna"].to_df()[genes].rename(columns=probes)
    (measured**0.5).rename_axis("patient").to_csv(tmp_path / "new" / "rna.csv")
    ids = pd.DataFrame({"probe": probes.values(), "gene": probes.keys()})
    ids.to_csv(tmp_path / "ids.csv", sep=";", index=False, encoding="utf-8-sig")
    model = ("--model", panel / "model.safetensors", "--feature-map", tmp_path / "ids.csv")
    assert command("predict", tmp_path / "new", *model, "-o", out) == 0
    labels = labels_in(out).dropna()
    assert len(labels) > 0.8 * len(measured)
    assert adjusted_rand_score(labels, cohort.obs["true_subtype"][labels.index]) > 0.8
    ids[["gene", "probe"]].to_csv(tmp_path / "ids.csv", index=False)
    assert command("predict", tmp_path / "new", *model, "-o", tmp_path / "swapped") == 1
    assert "Are they swapped?" in capsys.readouterr().err


def test_validate_compares_with_the_reference(results, second, tmp_path):
    model, reference = results / "model.safetensors", results / "cohort.h5mu"
    words = ("validate", second, "--model", model, "--reference", reference, "-o", tmp_path)
    assert command(*words, "--figure-format", "svg") == 0
    checks = pd.read_csv(tmp_path / "tables" / "validation_summary.csv", index_col="check")
    assert checks.loc["clusters", "p_value"] < 0.05
    assert checks.loc["markers", "value"] > 0.8
    assert (tmp_path / "figures" / "validation.svg").exists()


def test_the_demo_runs_as_a_program(tmp_path):
    program = [sys.executable, "-m", "muomics_dl", "demo"]
    done = subprocess.run(program, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "muomics-dl-demo/report.html" in done.stdout
    assert labels_in(tmp_path / "muomics-dl-demo").count() == 92
    assert all(line.startswith("warning: ") for line in done.stderr.splitlines())


def test_the_second_process_changes_nothing_in_the_output(second, tmp_path, monkeypatch):
    def page(folder):
        return re.sub("<img [^>]*>", "", (folder / "report.html").read_text(encoding="utf-8"))

    assert command("run", second, "-k", 3, "-o", tmp_path / "alone") == 0
    replies = []

    def wait_for_the_second_process(job):
        replies.append(job.future.result())
        return False

    monkeypatch.setattr(_helper, "usable_cores", lambda: 2)
    monkeypatch.setattr(_helper.Job, "withdraw", wait_for_the_second_process)
    assert command("run", second, "-k", 3, "-o", tmp_path / "helped") == 0
    assert len(replies) > 10
    assert all(replies)
    assert page(tmp_path / "helped") == page(tmp_path / "alone")


def test_one_population_without_survival_replaces_only_earlier_output(results, tmp_path, capsys):
    noise = mu.datasets.simulate(n_obs=60, n_vars={"rna": 100, "protein": 30}, n_subtypes=1)
    folder, out = write_cohort(noise, tmp_path / "noise", columns=()), tmp_path / "out"
    shutil.copytree(results, out)
    (out / "tables" / "mine.csv").write_text("kept")
    assert command("run", folder, "-o", out, "--overwrite") == 0
    assert "No evidence of subtypes" in capsys.readouterr().out
    assert (out / "tables" / "mine.csv").read_text() == "kept"
    assert not (out / "figures" / "kaplan_meier.png").exists()


@pytest.mark.parametrize("options", [("--model", "dbn"), ("--preset", "gu2019")])
@pytest.mark.usefixtures("unrendered_figures")
def test_other_networks_run_without_survival(cohort, tmp_path, options):
    folder, out = write_cohort(cohort[:60], tmp_path / "plain", columns=()), tmp_path / "out"
    assert command("run", folder, "-o", out, "-k", 2, "--epochs", 20, *options) == 0
    page = (out / "report.html").read_text(encoding="utf-8")
    assert ("deep belief network" if "dbn" in options else "Gu and Zhao 2019") in page
    assert "Survival was not tested" in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--covariates", "weight"), "--covariates names 'weight'"),
        (("--mods", "lipids"), "No modality named 'lipids'"),
        (("--time", "age"), "--time and --event together"),
        (("--device", "abacus"), "abacus"),
        (("--k", 90), "90"),
        (("--gene-sets", "absent.gmt"), "no file or folder absent.gmt"),
        (("--endpoints", "pfs"), "--endpoints names 'pfs', but the cohort has 'os'"),
        (("--compare-with", "pam50"), "--compare-with names 'pam50'"),
        (("--exclude-genes", "XIST"), "No feature matches the genes to exclude"),
        (("--test-only", "rna,protein"), "no assay to cluster on"),
        (("--batch", "lipids=stage"), "--batch names the assay 'lipids'"),
        (("--reuse", "nowhere"), "holds no run"),
        (("--preset", "young2017"), "needs normal tissue"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(first, tmp_path, capsys, options, message):
    assert command("run", first, "-o", tmp_path / "out", *options) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("muomics-dl: error: ")
    assert message in line
    assert not list(tmp_path.iterdir())


def test_a_bad_option_gets_one_line(capsys):
    with pytest.raises(SystemExit, match="2"):
        command("demo", "--k", "three")
    (line,) = capsys.readouterr().err.splitlines()
    assert "'three' is not a whole number" in line


def test_nothing_is_overwritten_unasked(first, results, capsys):
    before = contents(results.parent)
    assert command("run", first, "-o", results) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert command("run", first, "-o", first, "--overwrite") == 1
    model = results / "model.safetensors"
    assert command("predict", first, "--model", model, "-o", results, "--overwrite") == 1
    assert "would replace the input" in capsys.readouterr().err
    assert contents(results.parent) == before


@pytest.mark.parametrize("name", ["labels.csv", "muomics-dl.json", "figures/overview.png"])
def test_overwrite_spares_what_no_run_wrote(results, second, tmp_path, capsys, name):
    (tmp_path / "figures").mkdir()
    (tmp_path / name).write_text("mine")
    words = ("predict", second, "--model", results / "model.safetensors", "-o", tmp_path)
    assert command(*words, "--overwrite") == 1
    assert f"{name} is in the way, and no earlier run wrote it" in capsys.readouterr().err
    assert contents(tmp_path) == {tmp_path / name: b"mine"}


def disk_is_full(*_):
    raise OSError("No space left on device")


@pytest.mark.parametrize(
    ("fault", "status"), [(disk_is_full, 1), (lambda *_: signal.raise_signal(signal.SIGTERM), 143)]
)
def test_a_failed_write_keeps_the_earlier_output(
    results, second, tmp_path, monkeypatch, fault, status
):
    out = shutil.copytree(results, tmp_path / "out")
    before = contents(out)
    monkeypatch.setattr(mu.io, "write_h5mu", fault)
    words = ("predict", second, "--model", results / "model.safetensors", "-o", out)
    assert command(*words, "--overwrite") == status
    assert contents(out) == before


def test_steps_are_shown_on_a_terminal(first, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    command("run", first, "-o", tmp_path, "--mods", "lipids")
    assert "Reading the cohort" in capsys.readouterr().err


def test_help_loads_nothing_heavy():
    program = [sys.executable, "-X", "importtime", "-m", "muomics_dl", "run", "--help"]
    done = subprocess.run(program, capture_output=True, text=True, check=True)
    assert "--gene-sets" in done.stdout
    assert not [name for name in ("pandas", "torch", "matplotlib") if name in done.stderr]


def test_advice_names_options():
    advice = in_shell_terms("Pass regress_out='purity',\nor patients_in='rows', or use mods=.")
    assert advice == "Pass --regress-out 'purity', or --patients-in 'rows', or use --mods."
    assert for_readers("No age. Add it with mu.io.add_clinical. Sex is there.") == (
        "No age. Sex is there."
    )
