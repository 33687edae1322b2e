import anndata
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

import muomics_dl as mu
from muomics_dl._pathways.genome import locate
from muomics_dl._report import _biology
from muomics_dl._report._blocks import Table
from muomics_dl._report._study import Study
from muomics_dl.pl import _style

BANDS = {
    "1p": ["TP73", "MTOR", "ARID1A", "JUN", "NRAS"],
    "1q": ["MCL1", "MDM4", "AKT3"],
    "7p": ["RAC1", "ETV1", "IKZF1", "EGFR"],
    "7q": ["CDK6", "MET", "BRAF"],
    "9p": ["JAK2", "CD274", "CDKN2A", "TEK", "PAX5"],
    "19q": ["CCNE1", "AKT2", "CIC", "BAX"],
}
GENES = [gene for genes in BANDS.values() for gene in genes]


def glioma(transform=lambda ratios: ratios, names=GENES, **var):
    """Twenty tumours that lost 1p and 19q, twenty with +7 and no CDKN2A, and twenty quiet ones."""
    ratios = pd.DataFrame(np.random.default_rng(0).normal(0, 0.03, (60, len(GENES))), columns=GENES)
    ratios.loc[:19, BANDS["1p"] + BANDS["19q"]] -= 0.7
    ratios.loc[20:39, BANDS["7p"] + BANDS["7q"]] += 0.5
    ratios.loc[20:39, "EGFR"] += 1.5
    ratios.loc[20:34, "CDKN2A"] -= 1.5
    adata = anndata.AnnData(transform(ratios.to_numpy()), var=pd.DataFrame(var, index=names))
    adata.obs["subtype"], adata.uns["kind"] = (
        np.repeat(["codel", "wild", "quiet"], 20),
        "copy_number",
    )
    return adata


def events(adata):
    mu.tl.differential(adata)
    table = mu.get.differential(adata, table="markers")
    return {(row.group, row.name): row.share for row in table.itertuples()}


@pytest.mark.parametrize(
    "transform",
    [lambda x: x, lambda x: np.rint(1.4 * x).clip(-2, 2), lambda x: 2 * 2**x],
    ids=["log ratios", "GISTIC", "copies"],
)
def test_an_event_is_named_once_in_the_group_that_has_it(transform):
    adata = glioma(transform)
    assert events(adata) == {
        ("codel", "1p loss"): 1,
        ("codel", "19q loss"): 1,
        ("wild", "chr7 gain (EGFR)"): 1,
        ("wild", "9p21.3 loss (CDKN2A)"): 0.75,
    }
    assert mu.get.differential(adata, table="markers", group="quiet").empty


def test_events_of_bins_are_named_by_position_and_those_with_no_place_by_their_peak():
    chromosomes = [arm[:-1] for arm, genes in BANDS.items() for _ in genes]
    starts = pd.Series(chromosomes).groupby(chromosomes).cumcount().to_numpy() * 10**7 + 1
    names = [f"chr{c}:{start}" for c, start in zip(chromosomes, starts, strict=True)]
    bins = glioma(names=names, chromosome=chromosomes, start=starts, end=starts + 10**7 - 1)
    expected = {"chr1:0-50 Mb loss", "chr19 loss", "chr7 gain", "chr9:20-30 Mb loss"}
    assert {name for _, name in events(bins)} == expected
    assert mu.pl.copy_number(bins).get_xlim()[1] == pytest.approx(24e7)
    unplaced = glioma(names=[name.title() for name in GENES])
    assert len(events(unplaced)) == 3
    assert ("wild", "Egfr region gain") in events(unplaced)
    with pytest.raises(ValueError, match="'chromosome' and 'start', or 'cytoband'"):
        mu.pl.copy_number(unplaced)


def test_copies_that_a_reader_declared_are_neutral_at_two_however_many_are_lost():
    adata = glioma(lambda ratios: np.rint(2**ratios))
    adata.uns["copy_number_scale"] = "copies"
    assert "quiet (n = 20; 100% altered)" in [t.get_text() for t in mu.pl.copy_number(adata).texts]


def test_the_report_counts_and_names_events():
    adata = glioma()
    mu.tl.differential(adata)
    table = next(b for b in _biology.markers(Study(adata, "subtype")) if isinstance(b, Table)).frame
    rows = table.set_index("Group")
    assert rows[["Higher", "Lower"]].to_numpy().tolist() == [[0, 2], [0, 0], [1, 1]]
    assert rows.loc["wild", "Leading markers"] == (
        "chr7 gain (EGFR) in 100%; 9p21.3 loss (CDKN2A) in 75%"
    )


def test_cytobands_are_put_in_the_genomes_order():
    bands = ["Xq28", "10q23.31", "2q11.1", "2p11.2", "2p25.3", "unknown"]
    places = locate(pd.DataFrame({"Cytoband": bands}, index=list("abcdef")))
    assert places["band"].tolist() == ["2p25.3", "2p11.2", "2q11.1", "10q23.31", "Xq28"]


@pytest.mark.parametrize("is_tested", [True, False])
def test_the_heatmap_paints_a_loss_blue_and_diploid_dna_white(is_tested):
    adata = glioma()
    if is_tested:
        mu.tl.differential(adata)
    ax = mu.pl.heatmap(adata)
    names = [label.get_text() for label in ax.get_yticklabels()[1:]]
    assert sorted(names) == ["19q loss", "1p loss", "9p21.3 loss (CDKN2A)", "chr7 gain (EGFR)"]
    groups, block = ax.images
    colors = block.to_rgba(block.get_array())[names.index("1p loss"), :, :3]
    is_codel = groups.get_array()[0] == 0
    assert (colors[is_codel, 2] - colors[is_codel, 0] > 0.3).all()
    assert colors[~is_codel].min() > 0.85


def test_the_genome_plot_draws_each_groups_share_of_gains_and_losses():
    ax = mu.pl.copy_number(glioma()[:, ::-1].copy())
    assert [label.get_text() for label in ax.get_xticklabels()] == ["1", "7", "9", "19"]
    lanes = ax.collections[:6]  # codel, quiet and wild: gains and then losses
    assert [to_hex(lane.get_facecolor()) for lane in lanes[:2]] == [_style.UP, _style.DOWN]
    heights = [np.ptp(lane.get_paths()[0].vertices[:, 1]) for lane in lanes]
    assert heights == pytest.approx([0, 1, 0, 0, 1, 0.75])
    lost = lanes[1].get_paths()[0]
    is_lost = [lost.contains_point((place + 0.5, -0.5)) for place in range(len(GENES))]
    assert is_lost == [gene in BANDS["1p"] + BANDS["19q"] for gene in GENES]
    assert ax.texts[1].get_text() == f"codel (n = 20; {9 / len(GENES):.0%} altered)"
