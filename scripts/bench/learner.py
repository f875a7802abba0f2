"""Trains and scores a network of nets.py on Fashion-MNIST with PyTorch."""

from collections.abc import Callable

import numpy as np
import torch

import fashion
from nets import NETS


def stepper(net: torch.nn.Module) -> Callable[[torch.Tensor, torch.Tensor], None]:
    """Takes training steps with a fresh optimizer."""
    optimizer = torch.optim.SGD(net.parameters(), lr=0.01, momentum=0.9)

    def step(x: torch.Tensor, y: torch.Tensor) -> None:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(net(x), y).backward()
        optimizer.step()

    return step


def train_epoch(net: torch.nn.Module, x: torch.Tensor, y: torch.Tensor, batch: int) -> None:
    step = stepper(net)
    for rows in torch.randperm(len(y)).split(batch):
        step(x[rows], y[rows])


class Learner:
    def __init__(self, net: str) -> None:
        torch.manual_seed(0)
        self.net = NETS[net]()

    def weights(self) -> list[np.ndarray]:
        return [value.numpy() for value in self.net.state_dict().values()]

    def load(self, arrays: list[np.ndarray]) -> None:
        self.net.load_state_dict({key: torch.tensor(array) for key, array in zip(self.net.state_dict(), arrays, strict=True)})

    def take_shard(self, index: int, count: int) -> None:
        self.x, self.y = map(torch.from_numpy, fashion.load("train", slice(index, None, count)))

    def train(self, arrays: list[np.ndarray], batch: int) -> tuple[list[np.ndarray], int]:
        """The weights after one epoch on the shard, and its number of examples."""
        self.load(arrays)
        train_epoch(self.net, self.x, self.y, batch)
        return self.weights(), len(self.y)

    @torch.no_grad()
    def accuracy(self, arrays: list[np.ndarray]) -> float:
        self.load(arrays)
        self.net.eval()
        return fashion.accuracy(lambda x: self.net(torch.from_numpy(x)).numpy())
