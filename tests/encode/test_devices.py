"""Every function that takes `device=`, on a simulated GPU that refuses what real ones refuse."""

import inspect

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

import muomics_dl as mu

GPU = torch.device("cuda", 0)
QUICK = {"epochs": 2, "n_members": 2}


def on_gpu(value):
    return getattr(value, "on_gpu", False)


class Generator(torch.Generator):
    def __new__(cls, device):
        return super().__new__(cls)

    def __init__(self, device):
        self.on_gpu = device == GPU


class SimulatedGpu(TorchFunctionMode):
    """Computes on the CPU, and tags each tensor that would be on the GPU."""

    def __init__(self, *, has_kernels=True):
        super().__init__()
        self.has_kernels, self.n_steps = has_kernels, 0

    def __torch_function__(self, func, types, args=(), kwargs=None):
        name, kwargs = func.__name__, dict(kwargs or {})
        if func == torch.Tensor.device.__get__ and on_gpu(args[0]):
            return GPU
        operands = [
            x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor | Generator)
        ]
        tagged = any(map(on_gpu, operands))
        if tagged:
            self.check(name, operands)
        target = kwargs.pop("device", "cpu" if name == "cpu" else None)
        if name == "to" and len(args) > 1 and isinstance(args[1], torch.device | str):
            target, args = args[1], (args[0], *args[2:])
        result = func(*args, **kwargs)
        if target is not None:
            result, tagged = result.clone(), torch.device(target).type == "cuda"
        for tensor in tree_leaves(result) if tagged else ():
            if isinstance(tensor, torch.Tensor):
                assert tensor.dtype != torch.float64, f"{name} gives float64, which MPS lacks"
                tensor.on_gpu = True
        return result

    def check(self, name, operands):
        strays = [x for x in operands if not on_gpu(x) and getattr(x, "ndim", 1)]
        assert not strays, f"{name} mixes devices"
        assert name not in ("numpy", "__array__"), "only the CPU's tensors convert to numpy"
        assert name not in ("median", "cumsum", "bincount"), f"{name} is not deterministic on CUDA"
        if name == "bmm" and not self.has_kernels:
            raise RuntimeError("CUDA error: no kernel image is available\nCompile with ...")
        self.n_steps += name == "baddbmm"


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "Generator", Generator)
    return SimulatedGpu()


@pytest.fixture(scope="module")
def cohorts():
    sizes = {"rna": 280, "protein": 20}
    found = {x: mu.datasets.simulate(n_obs=45, n_vars=sizes, effect=3.0) for x in (None, "gu2019")}
    for preset, mdata in found.items():
        mu.pp.normalize(mdata, preset=preset)
    return found


def further(mdata, **arguments):
    encoder = mu.tl.dbn(mdata, tune_epochs=1, device="cpu", **QUICK)
    mu.tl.fine_tune(mdata, encoder, **arguments)


PAPER = {"preset": "gu2019", "epochs": 2, "tower_layers": [256, 8]}  # one weight is a large one
CALLS = [
    ("sda", mu.tl.sda, QUICK),
    ("sda", mu.tl.sda, QUICK | {"tower_layers": [8], "corruption": 0.2}),
    ("sda", mu.tl.sda, PAPER | {"precision": "float32"}),
    ("dbn", mu.tl.dbn, QUICK | {"tune_epochs": 2, "persistent": True}),
    ("dbn", mu.tl.dbn, PAPER | {"precision": "float32", "tune_epochs": 1}),
    ("fine_tune", further, {}),
    ("search", mu.tl.search, {"grid": {"epochs": [1, 2]}, "model_args": {"n_members": 2}}),
    ("search", mu.tl.search, {"grid": {"epochs": [1, 2]}, "preset": "gu2019", "folds_used": 2}),
    ("compare", mu.tl.compare, {"k": 2, "methods": "sda", "n_resamples": 0}),
    ("subtype", mu.tl.subtype, {"k": 2, "model_args": QUICK}),
]


def test_the_calls_cover_every_function_with_a_device():
    takes_one = {
        name
        for package in (mu.pp, mu.tl, mu.get, mu.pl, mu.io)
        for name in package.__all__
        if "device" in inspect.signature(getattr(package, name)).parameters
    }
    assert takes_one == {name for name, *_ in CALLS}


@pytest.mark.parametrize(("name", "tool", "arguments"), CALLS)
def test_a_gpu_is_chosen_recorded_and_never_mixed_with_the_cpu(cohorts, gpu, name, tool, arguments):
    mdata, expected = (cohorts[arguments.get("preset")].copy() for _ in range(2))
    with gpu:
        tool(mdata, **arguments)
    assert gpu.n_steps > 0
    key = "sda" if name == "subtype" else name
    assert mdata.uns[key]["params"]["device"] == "cuda:0"
    if name in ("sda", "dbn"):
        tool(expected, device="cpu", **arguments)
        np.testing.assert_allclose(mdata.obsm[f"X_{key}"], expected.obsm[f"X_{key}"], atol=1e-3)


def test_the_simulation_notices_a_mix_of_devices(gpu):
    with gpu, pytest.raises(AssertionError, match="mixes devices"):
        torch.ones(2, device="cuda") + torch.ones(2)


def test_a_gpu_that_torch_cannot_drive_is_passed_over(cohorts, gpu, caplog):
    mdata, gpu.has_kernels = cohorts[None].copy(), False
    with gpu:
        mu.tl.sda(mdata, **QUICK)
        with pytest.raises(ValueError, match=r"no kernel image is available\). Pass device='cpu'"):
            mu.tl.sda(mdata, device="cuda")
    assert mdata.uns["sda"]["params"]["device"] == "cpu"
    assert "Training on the CPU, because torch cannot use the GPU (CUDA error" in caplog.text


def test_a_checkpoint_does_not_resume_on_another_kind_of_device(cohorts, gpu, tmp_path):
    mdata = cohorts[None].copy()
    arguments = {"grid": {"ridge": [8]}, "model_args": QUICK, "checkpoint": tmp_path}
    mu.tl.search(mdata, device="cpu", **arguments)
    with gpu, pytest.raises(ValueError, match="other device"):
        mu.tl.search(mdata, **arguments)
