import io
import itertools
import re

import anndata
import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import rgb_to_hsv, to_hex, to_rgb
from matplotlib.text import Text
from sklearn.linear_model import LinearRegression
from sklearn.metrics import adjusted_rand_score

import muomics_dl as mu
from muomics_dl._report import _biology
from muomics_dl._report._blocks import Note
from muomics_dl._report._study import Study
from muomics_dl._utils.text import format_p
from muomics_dl.pl import _style

SIZES = {"rna": 200, "methylation": 60, "protein": 30, "mutations": 30}


@pytest.fixture(scope="module")
def study():
    """Eight groups with long names."""
    mdata = mu.datasets.simulate(n_obs=200, n_vars=SIZES, n_subtypes=8, effect=2.5)
    mdata.obs["subtype"] = mdata.obs["true_subtype"].cat.rename_categories(
        lambda number: rf"Immune-infiltrated $\bad$ with a long name {number}"
    )
    for mod in SIZES:
        mu.tl.differential(mdata, mod)
    higher = mu.get.differential(mdata, "rna").query("effect > 0").groupby("group")["feature"]
    sets = {
        f"A pathway with a very long name, number {group[-1]}": genes[:10]
        for group, genes in higher
    }
    mu.tl.gsea(mdata, "rna", gene_sets=sets)
    mu.tl.survival(mdata, covariates=["age", "sex"], n_permutations=99)
    mu.pp.normalize(mdata)
    mu.tl.sda(mdata, epochs=1)
    return mdata


PLOTS = {
    "heatmap": lambda mdata, **where: mu.pl.heatmap(mdata, n_features=1, **where),
    "mutations": lambda mdata, **where: mu.pl.mutations(mdata, n_features=5, **where),
    "kaplan_meier": mu.pl.kaplan_meier,
    "forest": mu.pl.forest,
    "alluvial": lambda mdata, **where: mu.pl.alluvial(mdata, "stage", **where),
    "feature": lambda mdata, **where: mu.pl.feature(
        mdata, "rna", mdata["rna"].var_names[0], **where
    ),
    "gsea": lambda mdata, **where: mu.pl.gsea(mdata, "rna", **where),
    "embedding": mu.pl.embedding,
    "variance": mu.pl.variance,
}


def assert_legible(figure):
    """All text that is drawn lies inside the figure, and clear of other text."""
    boxes, draw = {}, Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            boxes[text] = Text.get_window_extent(text, renderer).padded(-1.5)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", record)
        figure.canvas.draw()
    outside = [
        t for t, box in boxes.items() if not all(figure.bbox.contains(*c) for c in box.corners())
    ]
    assert not outside
    assert not [(a, b) for a, b in itertools.combinations(boxes, 2) if boxes[a].overlaps(boxes[b])]


@pytest.mark.parametrize("width", [3.5, 7.2])
@pytest.mark.parametrize("name", PLOTS)
def test_eight_long_names_fit_a_journals_widths(study, name, width):
    settings = dict(mpl.rcParams)
    ax = PLOTS[name](study, width=width)
    assert_legible(ax.figure)
    assert ax.figure.get_figwidth() == width
    assert ax.get_position().width > 0.25
    assert dict(mpl.rcParams) == settings


@pytest.mark.parametrize("layout", ["constrained", None])
def test_two_plots_share_a_page_without_becoming_slivers(study, layout):
    figure, (left, right) = plt.subplots(1, 2, figsize=(7.2, 6), layout=layout)
    mu.pl.embedding(study, ax=left)
    mu.pl.kaplan_meier(study, ax=right)
    assert_legible(figure)
    assert min(left.get_position().width, right.get_position().width) > 0.3
    assert figure.get_size_inches().tolist() == [7.2, 6]


def test_saved_text_stays_text_in_our_figures_and_the_users(study, tmp_path):
    mu.pl.variance(study).figure.savefig(tmp_path / "ours.svg")
    ax = mu.pl.variance(study, ax=plt.subplots(layout="constrained")[1])
    mu.pl.save(ax, tmp_path / "theirs.svg")
    for name in ("ours.svg", "theirs.svg"):
        assert ">Variance explained (%)</text>" in (tmp_path / name).read_text()
    mu.pl.save(ax, pdf := io.BytesIO(), format="pdf")
    assert set(re.findall(rb"/Subtype /(Type3|CIDFontType2)", pdf.getvalue())) == {b"CIDFontType2"}
    assert ax.figure.get_layout_engine() is not None
    (tmp_path / "notes.docx").write_text("mine")
    with pytest.raises(ValueError, match="format='docx'"):
        mu.pl.save(ax, tmp_path / "notes.docx")
    assert (tmp_path / "notes.docx").read_text() == "mine"


def test_the_heatmap_keeps_betas_and_mutations_as_measured(study):
    features = {mod: list(study[mod].var_names[:2]) for mod in ("methylation", "mutations", "rna")}
    ax = mu.pl.heatmap(study, features=features, tracks=[])
    _, betas, mutations, rna = ax.images
    assert (betas.get_clim(), rna.get_clim()) == ((0, 1), (-2.5, 2.5))
    for mod, image in (("methylation", betas), ("mutations", mutations)):
        expected = np.sort(study[mod].X[:, :2].ravel())
        np.testing.assert_array_equal(np.sort(image.get_array().compressed()), expected)
    assert "not measured" in [text.get_text() for text in ax.texts]
    assert {to_hex(image.cmap.get_bad()) for image in ax.images} == {_style.MISSING}
    with pytest.raises(ValueError, match="no feature 'CA9'"):
        mu.pl.heatmap(study, features={"rna": "CA9"})


def test_no_category_has_the_grey_of_not_measured():
    for color in _style.LEVEL_COLORS:
        _, saturation, value = rgb_to_hsv(to_rgb(color))
        assert saturation > 0.2 or value < 0.3


def test_a_group_that_is_marked_only_by_lower_values_gets_them_as_its_markers():
    values = np.random.default_rng(0).normal(8, 0.5, (90, 50))
    values[:30, :3] -= 3
    values[30:60, 3:6] += 3
    adata = anndata.AnnData(values, obs={"subtype": np.repeat(list("abc"), 30)})
    mu.tl.differential(adata)
    first = mu.get.differential(adata, table="markers", group="a").head(3)
    assert (sorted(first["name"]), set(first["change"])) == (["0", "1", "2"], {"lower"})
    rows = [label.get_text() for label in mu.pl.heatmap(adata, n_features=3).get_yticklabels()]
    assert (sorted(rows[1:4]), sorted(rows[4:7])) == (["0", "1", "2"], ["3", "4", "5"])


def test_the_oncoprint_colours_variant_classes_and_counts_the_burden():
    classes = np.array([[1, 2], [3, 0], [0, 0], [2, 0], [0, 4]], np.int8)
    adata = anndata.AnnData((classes > 0) * 1.0, layers={"variant_class": classes})
    adata.X[2, 1], adata.obs["subtype"] = np.nan, list("aaabb")
    adata.uns["variant_classes"] = [
        "Nonsense_Mutation",
        "Frame_Shift_Del",
        "Frame_Shift_Ins",
        "ITD",
    ]
    ax = mu.pl.mutations(adata)
    words = [text.get_text() for text in ax.texts]
    legend = words[words.index("wild type") :][:5]
    assert legend == ["wild type", "nonsense", "frameshift", "ITD", "not measured"]
    assert ax.images[1].get_array().filled(4).tolist() == [[1, 2, 0, 2, 0], [2, 0, 4, 0, 3]]
    assert "mutated\ngenes, 0\N{EN DASH}2" in words


@pytest.mark.parametrize("rate", [0.02, 0.6])
def test_a_hypermutated_group_is_named_and_hides_no_common_driver(rate):
    chances = np.full((90, 200), 0.02)
    chances[:20], chances[:, 0] = rate, 0.8
    values = np.random.default_rng(0).random(chances.shape) < chances
    adata = anndata.AnnData(values * 1.0, obs={"subtype": ["MSI"] * 20 + ["other"] * 70})
    mu.tl.differential(adata)
    assert "0" in [label.get_text() for label in mu.pl.mutations(adata).get_yticklabels()]
    notes = [b.text for b in _biology.mutations(Study(adata, "subtype")) if isinstance(b, Note)]
    assert [note[:22] for note in notes] == ["Group MSI has far more"] * (rate > 0.5)


def test_survival_plots_give_the_endpoint_and_the_tables_hazard_ratios(study):
    cox = mu.get.survival(study, table="cox").set_index("model")
    ax = mu.pl.kaplan_meier(study)
    assert ax.get_ylabel() == "Overall survival"
    legend = " ".join(text.get_text() for text in ax.get_legend().get_texts())
    printed = [float(ratio) for ratio in re.findall(r"HR\s([\d.]+)", legend)]
    np.testing.assert_allclose(printed, cox.loc["alone", "hazard_ratio"], rtol=0.005, atol=0.005)
    covariates = mu.get.survival(study, table="covariates")["hazard_ratio"]
    expected = [1, *cox.loc["adjusted", "hazard_ratio"], *covariates]
    ax = mu.pl.forest(study)
    np.testing.assert_allclose(ax.collections[1].get_offsets()[:, 0], expected)
    assert [label.get_text() for label in ax.get_yticklabels()[-2:]] == [
        "age, per unit",
        "sex male vs female",
    ]
    assert len(mu.pl.forest(study, model="alone").get_yticklabels()) == 8


def test_a_permutation_p_at_its_floor_is_a_bound():
    assert [format_p(1 / (n + 1), n) for n in (9999, 1999, 999)] == ["< 1e-4", "< 5e-4", "< 0.001"]
    assert format_p(2e-4, 9999) == "= 2.0e-04"


def test_ribbons_are_as_thick_as_their_patients():
    mdata = mu.datasets.acc()
    ax = mu.pl.alluvial(mdata, "subtype_cimp", groupby="subtype_c1")
    obs = mdata.obs[["subtype_c1", "subtype_cimp"]].astype(object).dropna(subset="subtype_c1")
    edges = [ribbon.get_paths()[0].vertices for ribbon in ax.collections]
    widths = [round(np.ptp(points[points[:, 0] == 0, 1])) for points in edges]
    assert sorted(widths) == sorted(obs.value_counts(dropna=False))
    assert ax.get_title().startswith(f"ARI {adjusted_rand_score(*obs.dropna().to_numpy().T):.2f}")


def test_one_feature_shows_every_patient_and_a_wild_value_at_the_edge():
    values = np.random.default_rng(0).normal(size=(40, 3))
    values[0, 1] = 9000
    adata = anndata.AnnData(values, obs={"subtype": list("ab" * 20)})
    ax = mu.pl.feature(adata, "data", "1")
    usual, wild, other = (points.get_offsets()[:, 0] for points in ax.collections[:3])
    np.testing.assert_allclose(np.sort([*usual, *other]), np.sort(values[1:, 1]))
    assert wild.size == 1
    assert ax.get_xlim()[1] < 20


def test_variance_explained_is_the_adjusted_r_squared(study):
    values = mu.get.normalized(study, "protein")
    embedding = pd.DataFrame(study.obsm["X_sda"], study.obs_names).loc[values.index].to_numpy(float)
    residuals = values - LinearRegression().fit(embedding, values).predict(embedding)
    n, p = embedding.shape
    expected = 1 - residuals.var().sum() / values.var().sum() * (n - 1) / (n - 1 - p)
    shares = mu.get.variance(study).groupby("modality")["share"].sum()
    assert shares["protein"] == pytest.approx(expected, abs=1e-5)


def test_a_running_sum_peaks_at_its_enrichment_score(study):
    rows = mu.get.gsea(study, "rna").query("gene_set.str.endswith('3')")
    ax = mu.pl.gsea(study, "rna", gene_set=rows["gene_set"].iloc[0])
    extremes = [max(line.get_ydata(), key=abs) for line in ax.lines[:8]]
    np.testing.assert_allclose(extremes, rows["enrichment_score"])
