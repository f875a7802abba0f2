"""Writes the untrained networks of the built-in example to configs/: a small MLP, and its two halves for `split`."""

from collections import OrderedDict
from pathlib import Path

import torch
from torch import nn

CONFIGS = Path(__file__).resolve().parent.parent / "configs"


def export(net: nn.Module, width: int, name: str) -> None:
    torch.onnx.export(
        net.train(), (torch.zeros(2, width),), CONFIGS / name, dynamo=False, input_names=["x"], output_names=["y"],
        dynamic_axes={"x": {0: "batch"}, "y": {0: "batch"}}, training=torch.onnx.TrainingMode.TRAINING, do_constant_folding=False,
    )


if __name__ == "__main__":
    torch.manual_seed(0)
    digits = nn.Sequential(OrderedDict(hidden=nn.Linear(64, 128), relu=nn.ReLU(), head=nn.Linear(128, 10)))
    export(digits, 64, "digits.onnx")
    export(digits[:2], 64, "digits-lower.onnx")
    export(digits[2:], 128, "digits-upper.onnx")
