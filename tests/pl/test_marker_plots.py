import itertools

import anndata
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.text import Annotation, Text

import muomics_dl as mu
from muomics_dl._utils.errors import MissingStepError
from muomics_dl.pl import _style

COLORS = ["#112233", "#445566", "#778899"]
SIZES = {"rna": 200, "protein": 40, "mutations": 40}


@pytest.fixture(scope="module")
def tested():
    mdata = mu.datasets.simulate(n_obs=120, n_vars=SIZES, effect=2.5)
    mdata.obs["subtype"] = mdata.obs["true_subtype"].cat.rename_categories(["A/B", "b", r"$\c$"])
    mdata.uns["subtype_colors"] = COLORS
    mdata["rna"].var_names = [rf"$\g{number}$" for number in range(200)]
    for mod in mdata.mod:
        mu.tl.differential(mdata, mod)
    mu.tl.correlate(mdata, "rna")
    found = mu.get.differential(mdata, "rna", group="b").query("significant")
    sets = {rf"$\{up}$": own["feature"][:8] for up, own in found.groupby(found["effect"] > 0)}
    mu.tl.enrich(mdata, "rna", gene_sets={**sets, "others": mdata["rna"].var_names[::4]})
    return mdata


def plain(text):
    return text.get_text().replace(r"\$", "$")


def overlapping(boxes):
    return [pair for pair in itertools.combinations(boxes, 2) if pair[0].overlaps(pair[1])]


def test_volcano_draws_the_table_in_the_groups_colour_with_labels_apart(tested):
    ax = plt.subplot()
    assert mu.pl.volcano(tested, "rna", group="b", n_labels=12, ax=ax) is ax
    table = mu.get.differential(tested, "rna", group="b").dropna(subset="p_value")
    up = table.query("significant and effect > 0")
    assert sum(len(dots.get_offsets()) for dots in ax.collections) == len(table)
    expected = np.c_[up["log2_fc"], -np.log10(up["p_value"])]
    np.testing.assert_allclose(ax.collections[1].get_offsets(), expected)
    assert to_hex(ax.collections[1].get_facecolor()) == COLORS[1]
    ax.figure.canvas.draw()
    names = [plain(text) for text in ax.texts if isinstance(text, Annotation)]
    assert set(names) == set(table["feature"][:12])
    assert not overlapping([Text.get_window_extent(text) for text in ax.texts])


def test_volcano_has_a_panel_a_group_and_one_for_a_mirrored_pair(tested):
    figure = mu.pl.volcano(tested, "mutations")
    assert [ax.get_xlabel() for ax in figure.axes] == ["log$_2$ odds ratio"] * 3
    with pytest.raises(ValueError, match="group="):
        mu.pl.volcano(tested, "rna", ax=plt.subplot())
    mu.tl.differential(tested, "protein", groupby="sex", key_added="by_sex")
    assert mu.pl.volcano(tested, "protein", key="by_sex").get_title() == "female vs male"


def test_a_wild_z_score_does_not_set_the_volcanos_width():
    adata = anndata.AnnData(np.random.default_rng(0).normal(size=(80, 300)))
    adata.X[0, 0], adata.obs["subtype"] = 9000, list("ab" * 40)
    mu.tl.differential(adata)
    ax = mu.pl.volcano(adata)
    assert ax.get_xlim()[1] < 5
    assert "clipped" in ax.get_xlabel()


def test_markers_stand_out_in_their_group_and_missing_assays_are_blank(tested):
    ax = mu.pl.markers(tested, mods=["rna", "protein"], n_features=2, tracks=["stage", "age"])
    ax.figure.canvas.draw()
    groups, _, _, rna, protein = (image.get_array() for image in ax.images)
    assert (np.diff(groups[0]) >= 0).all()
    assert [to_hex(color) for color in ax.images[0].cmap.colors] == COLORS
    assert (~protein.mask.all(axis=0)).sum() == tested["protein"].n_obs
    table = mu.get.differential(tested, "rna").set_index(["group", "feature"])
    names = [plain(label) for label in ax.get_yticklabels()[3:9]]
    for row, (name, values) in enumerate(zip(names, rna, strict=True)):
        effect = table.loc[(tested.obs["subtype"].cat.categories[row // 2], name), "effect"]
        assert np.sign(effect) * values[groups[0] == row // 2].mean() > 0.5
    assert set(names[:2]) == set(table.loc["A/B"].index[:2])


def test_markers_need_results_for_one_grouping(mdata):
    with pytest.raises(MissingStepError, match=r"mu\.tl\.differential"):
        mu.pl.markers(mdata)
    mu.tl.differential(mdata, "protein", groupby="sex", max_fdr=1e-9)
    assert plain(mu.pl.markers(mdata).texts[0]) == "No feature is significant"
    mu.tl.differential(mdata, "cna", groupby="group")
    with pytest.raises(ValueError, match="different columns"):
        mu.pl.markers(mdata)


def test_oncoprint_shows_each_groups_carriers_with_significant_genes_first(tested):
    ax = mu.pl.mutations(tested, n_features=6)
    ax.figure.canvas.draw()
    groups, carried = (image.get_array() for image in ax.images)
    genes = [plain(label) for label in ax.get_yticklabels()[1:]]
    table = mu.get.differential(tested, "mutations")
    assert genes[0] == table.loc[table["fdr"].idxmin(), "feature"]
    values = tested["mutations"].to_df()[genes]
    expected = values.groupby(tested.obs["subtype"], observed=True).sum()
    np.testing.assert_array_equal(
        [carried[:, groups[0] == i].sum(axis=1) for i in range(3)], expected
    )
    shares = values[genes[0]].groupby(tested.obs["subtype"], observed=True).mean()
    first_row = [text.get_text() for text in ax.texts if text.get_position()[1] == 1.75]
    assert first_row == [*(f"{100 * share:.0f}" for share in shares), f"{table['fdr'].min():.1e}"]
    with pytest.raises(ValueError, match="0 and 1"):
        mu.pl.mutations(tested, "rna")


def test_enrichment_marks_each_significant_set_by_direction(tested):
    ax = mu.pl.enrichment(tested, "rna", group="b")
    ax.figure.canvas.draw()
    names = [plain(label) for label in ax.get_yticklabels()]
    assert names == [r"$\True$", r"$\False$"]
    up, down, _ = ax.collections
    assert (up.get_offsets()[:, 1].tolist(), down.get_offsets()[:, 1].tolist()) == ([0], [1])
    assert (to_hex(up.get_facecolor()), to_hex(down.get_facecolor())) == (_style.UP, _style.DOWN)


def test_word_clouds_hold_the_top_features_apart_and_the_best_is_darkest(tested):
    figure = mu.pl.word_cloud(tested, "rna")
    figure.canvas.draw()
    words = figure.axes[1].patches
    best = mu.get.correlate(tested, "rna", group="b")["feature"][:10]
    assert [word.get_label() for word in words] == best.tolist()
    assert to_hex(words[0].get_facecolor()) == COLORS[1]
    assert not overlapping([word.get_path().get_extents() for word in words])
