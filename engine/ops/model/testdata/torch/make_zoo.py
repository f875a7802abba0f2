"""Exports the zoo by each export line, with what PyTorch computes in training it.

usage: make_zoo.py FOLDER [NAME...]
"""

import re
import sys
from pathlib import Path

import onnx
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from zoo import ZOO, Example

STEPS, LEARNING_RATE = 3, 0.1


def export(net: nn.Module, x: Tensor, path: Path, how: str) -> None:
    if how == "default":
        torch.onnx.export(net.eval(), (x[:1],), path, verbose=False)
    elif how == "dynamo":
        torch.onnx.export(net.eval(), (x[:2],), path, dynamic_shapes=({0: "batch"},), optimize=False, verbose=False)
    elif how == "default_training":
        torch.onnx.export(net.train(), (x[:2],), path, verbose=False)
    elif how == "legacy":
        torch.onnx.export(net.eval(), (x[:2],), path, dynamo=False, opset_version=17)
    else:
        torch.onnx.export(
            net.train(),
            (x[:2],),
            path,
            dynamo=False,
            input_names=["x"],
            dynamic_axes={"x": {0: "batch"}},
            training=torch.onnx.TrainingMode.TRAINING,
            do_constant_folding=False,
        )
    drop_folders(path)


def drop_folders(path: Path) -> None:
    """The exporter records local paths in every node's stack trace."""
    model = onnx.load(path, load_external_data=False)
    for node in model.graph.node:
        for entry in node.metadata_props:
            entry.value = re.sub(r'File "[^"]*/', 'File "', entry.value)
    path.write_bytes(model.SerializeToString())


def build(example: Example) -> nn.Module:
    torch.manual_seed(0)
    return example.build()


def train(example: Example, x: Tensor) -> dict[str, Tensor]:
    """The data, and the results of STEPS full-batch steps of SGD."""
    net = build(example)
    before = net.eval()(x).detach()
    if example.loss == "cross_entropy":
        y = torch.randint(before.shape[1], (len(x),))
    else:
        y = torch.randint(2, before.shape).float()
    optimizer, losses = torch.optim.SGD(net.train().parameters(), lr=LEARNING_RATE), []
    for _ in range(STEPS):
        optimizer.zero_grad()
        loss = example.torch_loss(net(x), y)
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    return {"x": x, "y": y, "output_before": before, "losses": torch.stack(losses), "output_after": net.eval()(x).detach()}


def main(folder: Path, names: list[str]) -> None:
    torch.backends.mha.set_fastpath_enabled(False)
    for name in names or ZOO:
        example = ZOO[name]
        torch.manual_seed(1)
        x = example.x()
        (folder / name).mkdir(parents=True, exist_ok=True)
        save_file(train(example, x), folder / name / "expected.safetensors")
        (folder / name / "loss").write_text(example.loss)
        for how in ("training", "dynamo", "default", "default_training", "legacy"):
            export(build(example), x, folder / name / f"{how}.onnx", how)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
