"""Writes what 20 steps of each of PyTorch's optimizers make of the case mlp, as FOLDER/NAME.safetensors.

usage: make_steps.py CASES FOLDER
"""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import onnx
import torch
from safetensors.torch import save_file
from torch import nn, optim

STEPS = 20
OPTIMIZERS: dict[str, Callable[[Iterable[nn.Parameter]], optim.Optimizer]] = {
    "momentum": lambda p: optim.SGD(p, 0.05, momentum=0.9),
    "nesterov": lambda p: optim.SGD(p, 0.05, momentum=0.9, nesterov=True, weight_decay=0.01),
    "adam": lambda p: optim.Adam(p, 0.001),
    "adam_decay": lambda p: optim.Adam(p, 0.001, betas=(0.8, 0.99), eps=1e-6, weight_decay=0.01),
    "adamw": lambda p: optim.AdamW(p, 0.001, weight_decay=0.1),
    "clipped_weighted": lambda p: optim.SGD(p, 0.1, momentum=0.5),
}


def main(cases: Path, folder: Path) -> None:
    x, y = (torch.from_numpy(np.load(cases / name)) for name in ("x.npy", "y.npy"))
    stored = onnx.load(cases / "mlp" / "model.onnx").graph.initializer
    net = nn.Sequential(nn.Flatten(), nn.Linear(784, 200), nn.ReLU(), nn.Linear(200, 200), nn.ReLU(), nn.Linear(200, 10))
    for name, make in OPTIMIZERS.items():
        net.load_state_dict({t.name: torch.tensor(onnx.numpy_helper.to_array(t)) for t in stored})
        special = name == "clipped_weighted"
        optimizer, before, losses = make(net.parameters()), net(x).detach(), []
        for _ in range(STEPS):
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(net(x), y, torch.arange(1.0, 11.0) if special else None)
            loss.backward()
            if special:
                nn.utils.clip_grad_norm_(net.parameters(), 0.5)
            optimizer.step()
            losses.append(loss.detach())
        results = {"output_before": before, "losses": torch.stack(losses), "output_after": net(x).detach()}
        save_file(results, folder / f"{name}.safetensors")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
