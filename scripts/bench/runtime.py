"""Runs ONNX networks in ONNX Runtime."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime


def load(network: Path) -> Callable[[np.ndarray], np.ndarray]:
    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(network, providers=["CPUExecutionProvider"])
    return lambda x: session.run(None, {session.get_inputs()[0].name: x})[0]
