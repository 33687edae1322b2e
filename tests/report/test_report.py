import base64
import gzip
import html
import io
import re
import zipfile

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import muomics_dl as mu
from muomics_dl._report._blocks import Text
from muomics_dl._report._privacy import PatientIds
from muomics_dl._report._spreadsheet import to_csv

SCRIPT = "<script>alert(1)</script>"
NAMES = [SCRIPT, "=1+1", "Immune-infiltrated, chromosomally unstable, with a very long name"]
# Whatever sticks out of the window, other than a table inside its own scrolling box.
CUT_OFF = """() => [...document.querySelectorAll('body *')].filter(element => {
    const box = element.getBoundingClientRect();
    return !element.closest('.scroll table') && (box.left < 0 || box.right > innerWidth + 1);
}).map(element => element.outerHTML.slice(0, 80))"""


def page_of(mdata, tmp_path, **options):
    """Write a report with each figure's caption in its place, which is much faster."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("muomics_dl._report._page.draw", lambda plot, _: Text(plot.caption))
        mu.report(mdata, tmp_path / "report.html", **options)
    return (tmp_path / "report.html").read_text(encoding="utf-8")


def download(page, name):
    content = re.search(rf'download="{name}" href="data:text/csv;base64,([^"]*)"', page)[1]
    return pd.read_csv(io.BytesIO(base64.b64decode(content)))


@pytest.fixture(scope="module")
def analysed(make_cohort):
    mdata = make_cohort()
    mdata["protein"].var_names = [SCRIPT, *mdata["protein"].var_names[1:]]
    mdata["methylation"].var["gene_symbol"] = ["CA9", *[None] * (mdata["methylation"].n_vars - 1)]
    model = mu.tl.rename(mdata, NAMES, model=mu.tl.subtype(mdata, k=3))
    mu.tl.survival(mdata, covariates=["age", "stage"])
    mu.tl.clinical(mdata)
    mu.tl.confounders(mdata)
    for mod in ("rna", "methylation", "protein"):
        mu.tl.differential(mdata, mod)
    markers = mu.get.differential(mdata, "rna").query("group == @SCRIPT and effect > 0")
    mu.tl.enrich(mdata, "rna", gene_sets={f"<b>{SCRIPT}": markers["feature"].head(15)})
    mu.tl.importance(mdata, model)
    mu.tl.validate(mdata, model, reference=mdata, n_permutations=99)
    return mdata


@pytest.fixture(scope="module")
def path(analysed, tmp_path_factory, snapshot):
    path, before = tmp_path_factory.mktemp("report") / "report.html", snapshot(analysed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("muomics_dl._report._files._DPI", 100)
        mu.report(analysed, path, title=SCRIPT, compare_with="group")
    assert snapshot(analysed) == before
    assert not plt.get_fignums()
    return path


def search(page, section, words):
    """Type into a section's box, and return the rows that are found."""
    page.locator(f"#{section} input[type=search]").fill(words)
    expect(page.locator(f"#{section} [role=status]")).to_have_text(re.compile("found|Nothing"))
    cells = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    found = page.locator(f"#{section} tbody tr").evaluate_all(cells)
    page.locator(f"#{section} input[type=search]").fill("")
    expect(page.locator(f"#{section} [role=status]")).not_to_have_text(re.compile("found|Nothing"))
    return found


def test_it_opens_offline_in_a_browser_at_any_width(path, open_page):
    page = open_page(path)
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) >= 10
    assert min(widths) > 300
    assert page.locator("script").count() == 1  # ours
    assert page.locator(".key b").all_inner_texts() == NAMES
    for width in (360, 1366):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(CUT_OFF) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    # Paper does not scroll, so there even the tables must fit.
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 688, "height": 1000})
    assert page.evaluate("document.documentElement.scrollWidth") <= 688
    lines = "spans => spans.map(span => span.getClientRects().length)"
    assert max(page.locator(".p").evaluate_all(lines)) == 1


def test_on_a_phone_rows_keep_their_names_and_the_top_is_a_tap_away(path, open_page):
    page = open_page(path)
    page.set_viewport_size({"width": 390, "height": 800})
    box = page.locator("#clinical-features .scroll")
    box.scroll_into_view_if_needed()
    before = box.locator("td").first.bounding_box()["x"]
    assert box.evaluate("box => (box.scrollLeft = 150, box.scrollLeft)") > 50
    assert box.locator("td").first.bounding_box()["x"] == before
    page.get_by_label("Back to the top").click()
    expect(page.locator("h1")).to_be_in_viewport()


def test_a_patient_can_be_looked_up(analysed, path, open_page):
    page, labels = open_page(path), analysed.obs["subtype"]
    patient = labels.index[labels == SCRIPT][3]
    assert page.evaluate("patient => window.find(patient)", patient)  # the browser's own search
    for typed in (patient, f" {patient.lower()} ", f"{patient}-01A"):
        assert search(page, "patients", typed)[0][:2] == [patient, SCRIPT]
    assert len(search(page, "patients", "=1+1")) == (labels == "=1+1").sum()
    assert search(page, "patients", "nobody") == []
    assert page.locator("#patients tbody tr").count() == len(labels)


def test_a_feature_shows_its_effect_in_each_group(analysed, path, open_page):
    page, section = open_page(path), "look-up-a-feature"
    (row,) = search(page, section, "tp53")
    assert row[:3] == ["TP53", "", "rna"]
    tests = mu.get.differential(analysed, "rna").query("feature == 'TP53'").set_index("group")
    for group, shown in zip(NAMES, row[-3:], strict=True):
        effect, fdr = map(float, shown.replace("\N{MINUS SIGN}", "-").split("FDR"))
        assert effect == pytest.approx(tests.loc[group, "effect"], abs=0.006)
        assert fdr == pytest.approx(tests.loc[group, "fdr"], rel=0.06)
    probe = analysed["methylation"].var_names[0]
    assert [row[:2] for row in search(page, section, "CA9, TP53")] == [[probe, "CA9"], ["TP53", ""]]
    assert search(page, section, "<script>")[0][0] == SCRIPT


def test_tables_and_figures_can_be_downloaded(analysed, path, open_page):
    page = open_page(path)

    def saved(name):
        with page.expect_download() as started:
            page.locator(f'a[download="{name}"]').click()
        return started.value.path()

    assert list(pd.read_csv(saved("labels.csv"))["patient"]) == sorted(analysed.obs_names)
    assert plt.imread(saved("kaplan_meier.png"), format="png").shape[1] > 300
    assert page.locator(".plot a:visible").count() == page.locator(".plot").count()


def test_a_printed_copy_holds_no_id_unless_asked(analysed, path, open_page):
    page, patient = open_page(path), analysed.obs_names[0]
    assert b"(data:" not in page.pdf()
    page.emulate_media(media="print")
    assert patient not in page.inner_text("body")
    page.emulate_media(media="screen")
    page.locator("#patients input[type=checkbox]").check()
    page.emulate_media(media="print")
    assert patient in page.inner_text("body")


def test_patients_with_no_label_are_listed_as_such(mdata, tmp_path, open_page):
    unlabelled = sorted(mdata.obs_names[:7])
    mdata.obs.loc[unlabelled, "group"] = None
    mu.tl.survival(mdata, groupby="group")
    assert "7 (no group)" in page_of(mdata, tmp_path, groupby="group")
    page = open_page(tmp_path / "report.html")
    assert [row[0] for row in search(page, "patients", "no label")] == unlabelled


def test_ids_can_be_left_out_altogether(analysed, tmp_path):
    def everything_in(page):
        parts = [page.encode()]
        for kind, content in re.findall(r'(csv;base64,|zip;base64,|data-packed=")([^"]*)"', page):
            parts.append(base64.b64decode(content))
            if kind.startswith("zip"):
                archive = zipfile.ZipFile(io.BytesIO(parts[-1]))
                parts += map(archive.read, archive.namelist())
            elif kind.startswith("data"):
                parts.append(gzip.decompress(parts[-1]))
        return b"".join(parts)

    ids = [name.encode() for name in analysed.obs_names]
    content = everything_in(page_of(analysed, tmp_path))
    assert min(map(content.count, ids)) >= 3
    content = everything_in(page_of(analysed, tmp_path, patient_ids=False))
    assert not any(map(content.count, ids))
    assert b"survival_tests.csv" in content


def test_ids_are_known_outside_their_column():
    ids = PatientIds(["TCGA-A3-3307", "T1", "PT-001"])
    assert ids.are_in(pd.DataFrame({"source": ["salmon/TCGA-A3-3307-01A.sf"]}))
    assert not ids.are_in(pd.DataFrame({"stage": ["T1"], "probe": ["PT-0012"]}))
    assert ids.redact("PT-001 and TCGA-A3-3307.") == "[a patient] and [a patient]."


def test_it_leads_with_the_answer_and_its_methods_suit_a_paper(path):
    page = path.read_text(encoding="utf-8")
    assert "<h1>3 distinct subtypes</h1>" in page
    assert "Do they add to age and stage?" in page
    titles = re.findall("<h2>(.*)</h2>", page)
    assert titles[0] == "Groups"
    assert titles[-3:] == ["Methods", "Terms", "Downloads"]
    methods = page[page.index("<h2>Methods") : page.index("<h3>References")]
    for words in ("250 resamples of 80%", "k = 3", "overall survival", mu.__version__):
        assert words in methods
    assert re.findall(r"\w+_\w+", methods) == ["muomics_dl"]
    cited = set(re.findall(r"([^\W\d]+)(?: et al\.| and \w+)? (\d{4})[);]", methods))
    references = re.findall(r"<li>(\S+) [^<]*?\((\d{4})\)\. ", page[page.index("<h3>References") :])
    assert cited == set(references)


def test_downloads_hold_the_results(analysed, path):
    page = path.read_text(encoding="utf-8")
    tests = download(page, "survival_tests.csv")
    expected = mu.get.survival(analysed)["p_value"]
    assert list(tests["p_value"]) == pytest.approx(list(expected), rel=1e-5)
    assert tests["note"].str.contains(r"up to [\d.]+ years").any()
    assert set(download(page, "survival_groups.csv")["time_unit"]) == {"days"}
    assert set(download(page, "labels.csv")["subtype"]) == {SCRIPT, "'=1+1", NAMES[2]}


@pytest.mark.parametrize("worst", ["A/B", "basal"])
def test_it_says_which_group_does_worst_in_each_endpoint(mdata, tmp_path, worst):
    months = np.random.default_rng(0).exponential(np.where(mdata.obs["group"] == worst, 5, 50))
    mdata.obs["PFS_MONTHS"], mdata.obs["progressed"] = months, 1
    mu.tl.survival(mdata, groupby="group", n_permutations=99)
    mu.tl.survival(mdata, groupby="group", time="PFS_MONTHS", event="progressed", key_added="pfs")
    page = page_of(mdata, tmp_path, groupby="group")
    assert "Do they differ in overall survival?" in page
    finding = page[page.index("Do they differ in progression-free survival?") :][:500]
    assert f"{worst} does worst" in finding
    median = float(re.search(r"median is ([\d.]+) months", finding)[1])
    assert median == pytest.approx(np.median(months[mdata.obs["group"] == worst]), rel=0.15)
    assert "p &lt; 1e-4" in finding


def test_what_was_not_computed_is_left_out(mdata, tmp_path):
    page = html.unescape(page_of(mdata, tmp_path, groupby="group"))
    assert "3 groups, not tested for being subtypes" in page
    titles = re.findall("<h2>(.*)</h2>", page)
    assert titles == ["Groups", "Patients", "Cohort", "Methods", "Downloads"]
    assert "mu.tl" not in page
    assert "Hazard ratio" not in page


def test_a_stale_result_is_not_shown(mdata, tmp_path, caplog):
    mu.tl.survival(mdata, groupby="group")
    mdata.obs["os_days"] = mdata.obs["os_days"].to_numpy()[::-1]
    page = page_of(mdata, tmp_path, groupby="group")
    assert "survival_tests.csv" not in page
    assert "The data have changed" in page
    assert "tl.survival" in caplog.text


def test_a_vector_figure_keeps_its_text_and_has_a_link(mdata, tmp_path):
    mu.report(mdata, tmp_path / "report.html", figure_format="svg")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    content = re.search(r'download="overview.svg" href="data:image/svg\+xml;base64,([^"]*)', page)[
        1
    ]
    assert b">Patients</text>" in base64.b64decode(content)


def test_a_bad_call_leaves_the_old_report(mdata, tmp_path):
    (tmp_path / "report.html").write_text("earlier")
    with pytest.raises(ValueError, match="No column 'typo'"):
        page_of(mdata, tmp_path, groupby="typo")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_only_text_that_a_spreadsheet_would_run_is_marked():
    table = pd.DataFrame({"=name": ["=A1", "+1", " -x", "@x", "\tx", "a=b"], "effect": -1.5})
    read = pd.read_csv(io.BytesIO(to_csv(table)))
    assert list(read["'=name"]) == ["'=A1", "'+1", "' -x", "'@x", "'\tx", "a=b"]
    assert (read["effect"] == -1.5).all()


def test_a_csv_reads_back_as_it_was():
    table = pd.DataFrame(
        {
            'a, "b"': ['say "hi"', "one,two", "line\nbreak", None, "Şen"],
            "p": [1e-300, np.nan, np.inf, 0.123456, -2.0],
            "kind": pd.Categorical(["x", None, "y", "x", "y"]),
            "yes": [True, False, True, True, False],
        }
    )
    read = pd.read_csv(io.BytesIO(to_csv(table)), dtype={"kind": "category"})
    pd.testing.assert_frame_equal(read, table.where(table.notna(), np.nan), atol=0)
