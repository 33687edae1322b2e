"""Time an epoch of each paper's network, at the paper's shape, beside plain PyTorch.

The values are random, since the arithmetic does not depend on them. The time of an epoch is the
difference between a longer and a shorter run, which leaves out the set-up on both sides.
"""

from collections.abc import Callable
from functools import partial

import plain_torch
import torch
from _common import KIRC_FEATURES, KIRC_PATIENTS, arguments, print_ratio, seconds

from muomics_dl._encode.recipes import make_recipe
from muomics_dl._nn.build import build
from muomics_dl._nn.fit import fit
from muomics_dl._nn.recipe import Member
from muomics_dl._nn.stack import Assay, Cohort

GBM_SAMPLES, GBM_GENES = 7528, 7160

Run = Callable[[int], object]


def ours(assays: dict[str, torch.Tensor], model: str, preset: str, precision: str) -> Run:
    size = len(next(iter(assays.values())))
    cohort = Cohort(size, {mod: Assay(x, torch.arange(size)) for mod, x in assays.items()})

    @torch.inference_mode()
    def run(epochs: int) -> None:
        tuning = epochs if preset == "young2017" else 0
        recipe = make_recipe(model, preset, epochs=epochs, tune_epochs=tuning, precision=precision)
        members = [Member(recipe, 0)]
        stack = build([cohort], members, dict.fromkeys(assays, "sigmoid"))
        fit(stack, [cohort], members, alone=False)

    return run


def plain_gu2019(assays: dict[str, torch.Tensor], model: str) -> Run:
    def make_loss(layer: plain_torch.TiedLayer) -> plain_torch.Loss:
        if model == "sda":
            return plain_torch.denoising(layer, 0.2)
        return plain_torch.contrastive(layer, 5, chains=50)

    return lambda epochs: plain_torch.gu2019(
        list(assays.values()), make_loss, epochs=epochs, rate=0.01, batch_size=50
    )


def plain_young2017(values: torch.Tensor) -> Run:
    def run(epochs: int) -> None:
        steps = {"epochs": epochs, "rate": 0.003, "batch_size": 10}
        layers, _ = plain_torch.layerwise(
            values, (1300, 700, 100), lambda layer: plain_torch.contrastive(layer, 1, None), **steps
        )
        plain_torch.unrolled(layers, values, **steps)

    return run


def an_epoch(run: Run, epochs: int) -> float:
    short, long = (seconds(partial(run, count), repeats=2) for count in (1, 1 + epochs))
    return (long - short) / epochs


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--jobs", nargs="+", default=["sda", "rbm", "dbn"])
    parser.add_argument("--epochs", type=int, default=2, help="epochs to time")
    parser.add_argument("--samples", type=int, default=GBM_SAMPLES, help="of the GBM paper's shape")
    parser.add_argument("--precisions", nargs="+", default=["auto", "float32"])
    args = parser.parse_args()
    torch.manual_seed(0)
    kirc = {mod: torch.rand(KIRC_PATIENTS, size) for mod, size in KIRC_FEATURES.items()}
    gbm = {"rna": (torch.rand(args.samples, GBM_GENES) < 0.3).float()}
    jobs = {
        "sda": (kirc, "sda", "gu2019", plain_gu2019(kirc, "sda")),
        "rbm": (kirc, "dbn", "gu2019", plain_gu2019(kirc, "dbn")),
        "dbn": (gbm, "dbn", "young2017", plain_young2017(gbm["rna"])),
    }
    for job in args.jobs:
        assays, model, preset, plain = jobs[job]
        theirs = an_epoch(plain, args.epochs)
        for precision in args.precisions:
            taken = an_epoch(ours(assays, model, preset, precision), args.epochs)
            print_ratio(f"{preset} {model}, precision {precision}", taken, "plain PyTorch", theirs)


if __name__ == "__main__":
    main()
