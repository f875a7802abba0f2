"""Checks what bbnode exported with onnx.checker, ONNX Runtime and load_state_dict.

usage: check_exports.py FOLDER

Each NETWORK.HOW.onnx there has beside it a .safetensors with the same weights, and a .io with an input and the
output that bbnode gives for it.
"""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from safetensors.numpy import load_file
from safetensors.torch import load_model
from zoo import ZOO


def check(path: Path) -> None:
    io = load_file(path.with_suffix(".io"))
    x, y = io["x"], io["y"]
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    for rows in (1, 5, len(x)):
        (output,) = session.run(None, {session.get_inputs()[0].name: x[:rows]})
        np.testing.assert_allclose(output, y[:rows], atol=1e-4, err_msg=path.name, strict=True)

    if example := ZOO.get(path.name.split(".")[0]):
        torch.manual_seed(0)
        net = example.build().eval()
        load_model(net, path.with_suffix(".safetensors"))  # load_state_dict, knowing of tied weights
        np.testing.assert_allclose(net(torch.from_numpy(x)).detach().numpy(), y, atol=1e-4, err_msg=path.name)


if __name__ == "__main__":
    paths = sorted(Path(sys.argv[1]).glob("*.onnx"))
    for each in paths:
        print(each.name, flush=True)
        check(each)
    sys.exit(0 if paths else "no export was found")
