"""Time an epoch of each paper's network, at the paper's shape, beside plain PyTorch.

The values are random, since the arithmetic does not depend on them. The time of an epoch is the
difference between a longer and a shorter run, which leaves out the set-up on both sides.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import plain_torch
import torch
from _common import KIRC_FEATURES, KIRC_PATIENTS, arguments, print_ratio, seconds

from muomics_dl._encode.settings import network_settings
from muomics_dl._nn.build import build
from muomics_dl._nn.fit import fit
from muomics_dl._nn.settings import Member
from muomics_dl._nn.stack import Cohort, Modality

GBM_SAMPLES, GBM_GENES = 7528, 7160

Run = Callable[[int], object]


def ours(modalities: dict[str, torch.Tensor], model: str, preset: str, precision: str) -> Run:
    size = len(next(iter(modalities.values())))
    cohort = Cohort(
        size, {mod: Modality(x.numpy(), np.arange(size)) for mod, x in modalities.items()}
    )

    def run(epochs: int) -> None:
        tuning = epochs if preset == "young2017" else 0
        settings = network_settings(
            model, preset, epochs=epochs, tune_epochs=tuning, precision=precision
        )
        members = [Member(settings, 0)]
        stack = build([cohort], members, dict.fromkeys(modalities, "sigmoid"))
        fit(stack, [cohort], members, "cpu", alone=False)

    return run


def plain_gu2019(modalities: dict[str, torch.Tensor], model: str) -> Run:
    def make_loss(layer: plain_torch.TiedLayer) -> plain_torch.Loss:
        if model == "sda":
            return plain_torch.denoising(layer, 0.2)
        return plain_torch.contrastive(layer, 5, chains=50)

    return lambda epochs: plain_torch.gu2019(
        list(modalities.values()), make_loss, epochs=epochs, rate=0.01, batch_size=50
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
        modalities, model, preset, plain = jobs[job]
        theirs = an_epoch(plain, args.epochs)
        for precision in args.precisions:
            taken = an_epoch(ours(modalities, model, preset, precision), args.epochs)
            print_ratio(f"{preset} {model}, precision {precision}", taken, "plain PyTorch", theirs)


if __name__ == "__main__":
    main()
