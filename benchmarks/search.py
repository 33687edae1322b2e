"""Time a grid search on kirc_gu2019 beside a plain PyTorch loop over the same settings.

The grid is the paper's, with its epochs scaled down. Both sides train on one half of the patients
and score both halves. Scaling is timed on our side only.
"""

import plain_torch
import torch
from _common import arguments, print_ratio, seconds
from sklearn.model_selection import ParameterGrid

import muomics_dl as mu
from muomics_dl._presets import GU2019


@torch.no_grad()
def correlation(towers: list, joint: list, modalities: list[torch.Tensor]) -> float:
    hidden = torch.cat([tower[0].encode(x) for tower, x in zip(towers, modalities, strict=True)], 1)
    for layer in joint:
        hidden = layer.encode(hidden)
    for layer in reversed(joint):
        hidden = layer.logits(hidden).sigmoid()
    outputs = [x[0].logits(y).sigmoid() for x, y in zip(towers, hidden.split(50, 1), strict=True)]
    return sum(
        float(torch.cosine_similarity(x - x.mean(0), y - y.mean(0), dim=0).mean())
        for x, y in zip(modalities, outputs, strict=True)
    )


def plain_search(modalities: list[torch.Tensor], grid: dict[str, list]) -> list[list[float]]:
    halves = [[values[start::2] for values in modalities] for start in (0, 1)]
    scores = []
    for setting in ParameterGrid(grid):
        network = plain_torch.gu2019(
            halves[0],
            lambda layer, level=setting["corruption"]: plain_torch.denoising(layer, level),
            epochs=setting["epochs"],
            rate=setting["learning_rate"],
            batch_size=setting["batch_size"],
        )
        scores.append([correlation(*network, half) for half in halves])
    return scores


def main() -> None:
    parser = arguments(__doc__, needs_data=True)
    parser.add_argument("--epochs", type=int, nargs="+", default=[10, 20, 50])
    parser.add_argument("--rates", type=int, default=9, help="how many of the nine learning rates")
    args = parser.parse_args()
    grid = GU2019["search"]["grid"] | {"epochs": args.epochs}
    grid["learning_rate"] = grid["learning_rate"][: args.rates]
    mdata = mu.io.read_cohort(args.data / "cohorts" / "kirc_gu2019")
    mu.pp.normalize(mdata, preset="gu2019")
    modalities = [torch.tensor(mu.get.normalized(mdata, mod).to_numpy()) for mod in mdata.mod]
    warm_up = {name: values[:1] for name, values in grid.items()} | {"epochs": [1]}
    mu.tl.search(mdata, preset="gu2019", grid=warm_up)
    plain_search(modalities, warm_up)
    taken = seconds(lambda: mu.tl.search(mdata, preset="gu2019", grid=grid))
    theirs = seconds(lambda: plain_search(modalities, grid))
    print_ratio(f"{len(ParameterGrid(grid))} settings", taken, "plain PyTorch", theirs)


if __name__ == "__main__":
    main()
