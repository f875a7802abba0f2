"""Writes ONNX networks of a chosen size, and random data for them."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

WIDTH = 500  # a square matrix of this width takes a megabyte


def chain(folder: Path, length: int, width: int = WIDTH) -> Path:
    """So many products with square matrices."""
    path = folder / f"chain-{length}-{width}.onnx"
    if path.exists():
        return path
    random = np.random.default_rng(0)
    matrices = (np.eye(width, dtype=np.float32) + random.standard_normal((width, width), np.float32) / 1e4 for _ in range(length))
    weights = [numpy_helper.from_array(matrix, f"{i}.weight") for i, matrix in enumerate(matrices)]
    nodes = [helper.make_node("MatMul", [f"v{i}", f"{i}.weight"], [f"v{i + 1}"]) for i in range(length)]
    x, y = (helper.make_tensor_value_info(f"v{i}", TensorProto.FLOAT, ["batch", width]) for i in (0, length))
    graph = helper.make_graph(nodes, "chain", [x], [y], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)]), path)
    return path


def examples(folder: Path, rows: int, width: int = WIDTH) -> tuple[Path, Path]:
    """Files of inputs and of labels for a chain."""
    random, files = np.random.default_rng(0), (folder / "x.npy", folder / "y.npy")
    np.save(files[0], random.random((rows, width), np.float32))
    np.save(files[1], random.integers(width, size=rows))
    return files
