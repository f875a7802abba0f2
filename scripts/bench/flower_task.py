"""FedAvg on Fashion-MNIST with Flower and PyTorch: the client and the strategy, for either way of launching them.

Set up to favour Flower: no TLS, no checkpoints, data already in tensors, one thread per client, and no evaluation
inside timed rounds.
"""

import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import flwr as fl
import numpy as np
from flwr.common import Metrics, NDArrays, Scalar

if TYPE_CHECKING:
    import learner


def peak_mb() -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) // 1024 for line in lines if line.startswith("VmHWM"))


class Blob:
    """Weights that are passed on untrained. Its processes do without PyTorch."""

    def __init__(self, megabytes: int) -> None:
        self.megabytes = megabytes

    def weights(self) -> NDArrays:
        return [np.ones(250_000, np.float32) for _ in range(self.megabytes)]

    def take_shard(self, index: int, count: int) -> None:
        pass

    def train(self, arrays: NDArrays, batch: int) -> tuple[NDArrays, int]:
        return arrays, 1

    def accuracy(self, arrays: NDArrays) -> float:
        return float("nan")


class Task:
    """`net` is a name in nets.py, or blob:MEGABYTES for transfer and averaging alone."""

    def __init__(self, net: str, clients: int, rounds: int, batch: int) -> None:
        self.model, self.clients, self.rounds, self.batch = model_of(net), clients, rounds, batch


def model_of(net: str) -> "Blob | learner.Learner":
    if net.startswith("blob:"):
        return Blob(int(net.removeprefix("blob:")))
    import learner

    return learner.Learner(net)


class Client(fl.client.NumPyClient):
    def __init__(self, task: Task, index: int) -> None:
        self.task = task
        task.model.take_shard(index, task.clients)

    def fit(self, parameters: NDArrays, config: dict[str, Scalar]) -> tuple[NDArrays, int, dict[str, Scalar]]:
        return *self.task.model.train(parameters, self.task.batch), {"peak_mb": peak_mb()}


class Observer:
    """Makes the server's strategy, and tells the figures when its last round has ended."""

    def __init__(self, task: Task, launched: float, tell: Callable[[dict[str, float]], object]) -> None:
        self.task, self.launched, self.tell = task, launched, tell
        self.ends: list[float] = []
        self.figures: dict[str, float] = {}

    def strategy(self) -> fl.server.strategy.FedAvg:
        return fl.server.strategy.FedAvg(
            fraction_evaluate=0,
            min_fit_clients=self.task.clients,
            min_available_clients=self.task.clients,
            accept_failures=False,
            initial_parameters=fl.common.ndarrays_to_parameters(self.task.model.weights()),
            evaluate_fn=self.after_round,
            fit_metrics_aggregation_fn=self.note_memory,
        )

    def note_memory(self, results: list[tuple[int, Metrics]]) -> Metrics:
        self.figures["client_peak_mb"] = max(float(metrics["peak_mb"]) for _, metrics in results)
        return {}

    def after_round(self, number: int, arrays: NDArrays, _config: dict[str, Scalar]) -> None:
        self.ends.append(time.time())  # the first is that of round 0, the initial model
        if number == self.task.rounds:
            self.figures["round_s"] = float(statistics.median(np.diff(self.ends[1:])))
            self.figures["first_round_done_s"] = self.ends[1] - self.launched
            self.figures["server_peak_mb"] = peak_mb()
            self.figures["accuracy"] = self.task.model.accuracy(arrays)
            self.tell(self.figures)
