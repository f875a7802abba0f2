"""Epochs of three networks unlike those of nets.py, on random data and one thread, on bbnode and on PyTorch."""

import warnings
from collections.abc import Callable

import numpy as np
import torch
from torch import nn

from learner import train_epoch
from processes import seconds
from product import Bbnode, data_flags, training
from report import versus, versus_header

BATCH, CLASSES, WORDS = 32, 5, 5000


def tabular() -> nn.Module:
    """Narrow layers with batch normalization, on 37 columns."""
    blocks = (nn.Sequential(nn.Linear(a, b), nn.BatchNorm1d(b), nn.Tanh()) for a, b in [(37, 90), (90, 50), (50, 30)])
    return nn.Sequential(*blocks, nn.Linear(30, CLASSES))


def separable() -> nn.Module:
    """Depthwise and pointwise convolutions, on colour images of 40 x 40."""
    blocks = (
        nn.Sequential(nn.Conv2d(a, a, 3, stride, 1, groups=a), nn.ReLU(), nn.Conv2d(a, b, 1), nn.ReLU())
        for a, b, stride in [(24, 48, 1), (48, 96, 2), (96, 96, 1)]
    )
    return nn.Sequential(
        nn.Conv2d(3, 24, 3, 2, 1), nn.ReLU(), *blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(96, CLASSES)
    )


class Text(nn.Module):
    """An embedding and a convolution, on 60 word ids."""

    def __init__(self) -> None:
        super().__init__()
        self.embed, self.convolve, self.head = nn.Embedding(WORDS, 48), nn.Conv1d(48, 100, 5), nn.Linear(100, CLASSES)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.head(torch.relu(self.convolve(self.embed(x).transpose(1, 2))).amax(2))


def compare(bbnode: Bbnode, name: str, net: nn.Module, x: torch.Tensor) -> None:
    y, network, files = (
        torch.randint(CLASSES, (len(x),)),
        bbnode.scratch / "net.onnx",
        (bbnode.scratch / "x.npy", bbnode.scratch / "y.npy"),
    )
    np.save(files[0], x.numpy())
    np.save(files[1], y.numpy())
    with warnings.catch_warnings(action="ignore"):  # that this exporter is the older one
        torch.onnx.export(
            net.train(),
            (x[:2],),
            network,
            dynamo=False,
            input_names=["x"],
            dynamic_axes={"x": {0: "batch"}},
            training=torch.onnx.TrainingMode.TRAINING,
            do_constant_folding=False,
        )
    job = {**training("solo", network, 3), "model.learning_rate": 0.01, "model.momentum": 0.9, "data.batch_size": BATCH}
    (node,) = bbnode.local(job, "--threads", 1, *data_flags(files))
    versus(f"Epoch of `{name}`, {len(x):,} rows", seconds(lambda: train_epoch(net, x, y, BATCH), 2), node["round_seconds"], "s")


def shapes(bbnode: Bbnode) -> None:
    """Training three networks of other shapes through the command line, beside PyTorch."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    versus_header("PyTorch")
    cases: list[tuple[str, Callable[[], nn.Module], int, Callable[[int], torch.Tensor]]] = [
        ("tabular", tabular, 3200, lambda rows: torch.randn(rows, 37)),
        ("separable", separable, 160, lambda rows: torch.rand(rows, 3, 40, 40)),
        ("text", Text, 640, lambda rows: torch.randint(WORDS, (rows, 60))),
    ]
    for name, build, rows, examples in cases:
        for count in (rows, 10 * rows):
            compare(bbnode, name, build(), examples(count))
