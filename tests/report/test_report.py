import base64
import html
import io
import re
import shutil

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import muomics_dl as mu
from muomics_dl._report._spreadsheet import to_csv

SCRIPT = "<script>alert(1)</script>"
NAMES = [SCRIPT, "=1+1", "Immune-infiltrated, chromosomally unstable, with a very long name"]
# Whatever sticks out of the window, other than a table inside its own scrolling box.
CUT_OFF = """() => [...document.querySelectorAll('body *')].filter(element => {
    const box = element.getBoundingClientRect();
    return !element.closest('.scroll table') && (box.left < 0 || box.right > innerWidth + 1);
}).map(element => element.outerHTML.slice(0, 80))"""


def page_of(mdata, tmp_path, **options):
    mu.report(mdata, tmp_path / "report.html", **options)
    return (tmp_path / "report.html").read_text(encoding="utf-8")


def download(page, name):
    content = re.search(rf'download="{name}" href="data:text/csv;base64,([^"]*)"', page)[1]
    return pd.read_csv(io.BytesIO(base64.b64decode(content)))


@pytest.fixture(scope="module")
def analysed(make_cohort):
    mdata = make_cohort()
    mu.tl.subtype(mdata, k=3)
    mdata.obs["subtype"] = mdata.obs["subtype"].cat.rename_categories(NAMES)
    model = mu.tl.classifier(mdata, mu.tl.sda(mdata))
    mu.tl.survival(mdata, covariates=["age", "stage"])
    mu.tl.clinical(mdata)
    mu.tl.confounders(mdata)
    mu.tl.differential(mdata, "rna")
    markers = mu.get.differential(mdata, "rna").query("group == @SCRIPT and effect > 0")
    mu.tl.enrich(mdata, "rna", gene_sets={f"<b>{SCRIPT}": markers["feature"].head(15)})
    mu.tl.importance(mdata, model)
    mu.tl.validate(mdata, model, reference=mdata, n_permutations=99)
    return mdata


@pytest.fixture(scope="module")
def path(analysed, tmp_path_factory, snapshot):
    path, before = tmp_path_factory.mktemp("report") / "report.html", snapshot(analysed)
    mu.report(analysed, path, title=SCRIPT)
    assert snapshot(analysed) == before
    assert not plt.get_fignums()
    return path


def test_it_opens_offline_in_a_browser_at_any_width(path):
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (executable := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("needs Chromium or Chrome on the PATH")
    faults, addresses = [], []
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=executable).new_page()
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: addresses.append(request.url))
        page.goto(path.as_uri())
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) >= 10
        assert min(widths) > 300
        assert page.locator("script").count() == 0
        assert page.locator(".key b").all_inner_texts() == NAMES
        for width in (360, 1366):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(CUT_OFF) == []
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        # Paper does not scroll, so there even the tables must fit.
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 688, "height": 1000})
        assert page.evaluate("document.documentElement.scrollWidth") <= 688
    assert faults == []
    assert [url for url in addresses if not url.startswith("data:")] == [path.as_uri()]


def test_it_leads_with_the_answer_and_ends_with_the_methods(path):
    page = path.read_text(encoding="utf-8")
    assert "<h1>3 distinct subtypes</h1>" in page
    assert "Do they add to age and stage?" in page
    titles = re.findall("<h2>(.*)</h2>", page)
    assert titles[:4] == ["Groups", "Choice of k", "Survival", "Clinical features"]
    assert titles[-1] == "Methods"
    methods = page[page.index("<h2>Methods") :]
    for words in ("250 resamples of 80%", "The analyst set k = 3", f"muomics_dl {mu.__version__}"):
        assert words in methods
    assert "has not been computed" not in page


def test_downloads_hold_the_results(analysed, path):
    page = path.read_text(encoding="utf-8")
    tests = download(page, "survival_tests.csv")
    expected = mu.get.survival(analysed)["p_value"]
    assert list(tests["p_value"]) == pytest.approx(list(expected), rel=1e-5)
    assert set(download(page, "labels.csv")["subtype"]) == {SCRIPT, "'=1+1", NAMES[2]}


def test_it_names_the_call_for_what_is_missing(mdata, tmp_path):
    page = html.unescape(page_of(mdata, tmp_path, groupby="group"))
    assert "3 groups, not tested for being subtypes" in page
    assert "mu.tl.survival(mdata, covariates=['age', 'stage'], groupby='group')" in page


def test_a_stale_result_is_not_shown(mdata, tmp_path):
    mu.tl.survival(mdata, groupby="group")
    mdata.obs["os_days"] = mdata.obs["os_days"].to_numpy()[::-1]
    page = page_of(mdata, tmp_path, groupby="group")
    assert "survival_tests.csv" not in page
    assert "tl.survival" in page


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
