"""Networks that meet the traps of PyTorch's exporter, each with its inputs and its loss."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

ROWS = 12


@dataclass
class Example:
    build: Callable[[], nn.Module]
    x: Callable[[], Tensor]
    loss: str = "cross_entropy"
    torch_loss: Callable[[Tensor, Tensor], Tensor] = F.cross_entropy


class Text(nn.Module):
    """An embedding that is also the output layer's weight."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(11, 6)
        self.mix = nn.Linear(6, 6)
        self.head = nn.Linear(6, 11, bias=False)
        self.head.weight = self.embed.weight

    def forward(self, x: Tensor) -> Tensor:
        return self.head(torch.tanh(self.mix(self.embed(x))).mean(1))


class Padded(nn.Module):
    """An embedding with a row that must stay as it is."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(11, 6, padding_idx=0)
        self.head = nn.Linear(6, 3)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.embed(x).sum(1))


class Buffers(nn.Module):
    """Buffers and a plain tensor, none of which is trained, beside parameters that are."""

    mean: Tensor
    projection: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.rand(8))
        self.register_buffer("projection", torch.rand(8, 8))
        self.offset = torch.rand(8)
        self.gain = nn.Parameter(torch.rand(8))
        self.head = nn.Linear(8, 3)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(((x - self.mean) @ self.projection + self.offset) * self.gain)


class Normalised(nn.Module):
    """The commonest buffers: the mean and deviation of the input."""

    mean: Tensor
    std: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.rand(8))
        self.register_buffer("std", torch.rand(8) + 1)
        self.head = nn.Linear(8, 3)

    def forward(self, x: Tensor) -> Tensor:
        return self.head((x - self.mean) / self.std)


class Viewed(nn.Module):
    """Views that bake the batch size into an export."""

    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(4, 2, 3)
        self.head = nn.Linear(49, 3)

    def forward(self, x: Tensor) -> Tensor:
        y = F.silu(self.conv(x))
        y = self.head(y.view(x.size(0) * 2, 49))
        return y.view(x.size(0), -1)


class Attention(nn.Module):
    """A class token, a causal mask in a buffer, and attention written out."""

    mask: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(11, 8)
        self.cls_token = nn.Parameter(torch.randn(1, 1, 8))
        self.register_buffer("mask", torch.ones(6, 6).triu())
        self.norm = nn.LayerNorm(8)
        self.qkv = nn.Linear(8, 24)
        self.head = nn.Linear(8, 3)

    def forward(self, x: Tensor) -> Tensor:
        h = torch.cat([self.cls_token.expand(x.size(0), -1, -1), self.embed(x)], 1)
        q, k, v = (t.view(x.size(0), 6, 2, 4).transpose(1, 2) for t in self.qkv(self.norm(h)).chunk(3, -1))
        scores = (q @ k.transpose(-1, -2) / 2).masked_fill(self.mask == 0, float("-inf"))
        return self.head(F.gelu(h + (scores.softmax(-1) @ v).transpose(1, 2).flatten(2))[:, 0])


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(11, 8)
        self.layer = nn.TransformerEncoderLayer(8, 2, 16, 0.0, batch_first=True)
        self.head = nn.Linear(8, 3)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.layer(self.embed(x)).amax(1))


class Twice(nn.Module):
    """One layer, and its BatchNorm, used twice."""

    def __init__(self) -> None:
        super().__init__()
        self.layer = nn.Sequential(nn.Linear(8, 8), nn.BatchNorm1d(8), nn.ELU())
        self.head = nn.Linear(8, 3)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.layer(self.layer(x)))


class Positions(nn.Module):
    """A class token, sinusoidal positions in a buffer, and a copy that is not a dropout."""

    pe: Tensor

    def __init__(self) -> None:
        super().__init__()
        angles = torch.arange(3)[:, None] * torch.tensor([1, 0.1, 0.01, 0.001])
        self.register_buffer("pe", torch.stack([angles.sin(), angles.cos()], -1).view(1, 3, 8))
        self.token = nn.Parameter(torch.randn(1, 1, 8))
        self.embed = nn.Linear(8, 8)
        self.head = nn.Linear(24, 3)

    def forward(self, x: Tensor) -> Tensor:
        h = torch.cat([self.token.expand(x.size(0), -1, -1), self.embed(x)], 1) + self.pe
        return self.head(h.tanh().transpose(1, 2).contiguous().view(x.size(0), -1))


class Counted(nn.Module):
    """len(x) bakes the batch size into an export that was asked to keep it dynamic."""

    def __init__(self) -> None:
        super().__init__()
        self.head = nn.Linear(16, 3)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(x.view(len(x), -1))


class Autoencoder(nn.Module):
    """One weight, used as it is and transposed."""

    def __init__(self) -> None:
        super().__init__()
        self.encode = nn.Linear(8, 3)

    def forward(self, x: Tensor) -> Tensor:
        return F.linear(F.normalize(self.encode(x)), self.encode.weight.t())


class Gated(nn.Module):
    """Squeeze and excitation, and a dropout that is a function."""

    def __init__(self, ratio: float) -> None:
        super().__init__()
        self.ratio = ratio
        self.gate = nn.Linear(4, 4)
        self.head = nn.Conv2d(4, 3, 9, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        y = x * F.hardsigmoid(self.gate(x.mean((2, 3)))).view(-1, 4, 1, 1).expand_as(x)
        if self.ratio:
            y = F.dropout(y, self.ratio, self.training)
        return self.head(y).squeeze(-1).squeeze(-1)


def dense(*tail: nn.Module, outputs: int = 3) -> nn.Module:
    return nn.Sequential(nn.Linear(8, 7), nn.LeakyReLU(0.1), nn.Linear(7, outputs), *tail)


def zero_biases() -> nn.Module:
    net = dense()
    for name, parameter in net.named_parameters():
        if name.endswith("bias"):
            nn.init.zeros_(parameter)
    return net


def convolutions() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(4, 8, 3, padding=2, dilation=2, groups=2),
        nn.Hardswish(),
        nn.Conv2d(8, 8, 3, stride=2, padding=1, groups=8),
        nn.ReLU6(),
        nn.MaxPool2d(2, 1),
        nn.AvgPool2d(2, padding=1),
        nn.Flatten(),
        nn.Linear(72, 3),
    )


def conv_norm() -> nn.Module:
    return nn.Sequential(nn.Conv2d(4, 5, 3), nn.BatchNorm2d(5), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(5, 3))


def table() -> Tensor:
    return torch.randn(ROWS, 8)


def images() -> Tensor:
    return torch.randn(ROWS, 4, 9, 9)


def tokens() -> Tensor:
    return torch.randint(11, (ROWS, 5))


ZOO = {
    "tied": Example(Text, tokens),
    "padded": Example(Padded, tokens),
    "buffers": Example(Buffers, table),
    "normalised": Example(Normalised, table),
    "viewed": Example(Viewed, images),
    "attention": Example(Attention, tokens),
    "encoder": Example(Encoder, tokens),
    "twice": Example(Twice, table),
    "positions": Example(Positions, lambda: torch.randn(ROWS, 2, 8)),
    "counted": Example(Counted, lambda: torch.randn(ROWS, 2, 8)),
    "autoencoder": Example(Autoencoder, table, "mse", F.mse_loss),
    "gated": Example(lambda: Gated(0), images),
    "dropout_function": Example(lambda: Gated(0.3), images),
    "zero_biases": Example(zero_biases, table),
    "convolutions": Example(convolutions, images),
    "conv_norm": Example(conv_norm, images),
    "group_norm": Example(
        lambda: nn.Sequential(nn.Conv2d(4, 4, 3), nn.GroupNorm(2, 4), nn.PReLU(), nn.Flatten(), nn.Linear(196, 3)), images
    ),
    "signal": Example(
        lambda: nn.Sequential(
            nn.Conv1d(2, 3, 3, padding=1, padding_mode="reflect"), nn.Softplus(), nn.MaxPool1d(2), nn.Flatten(), nn.Linear(12, 3)
        ),
        lambda: torch.randn(ROWS, 2, 8),
    ),
    "batch_norm": Example(lambda: nn.Sequential(nn.Linear(8, 6), nn.BatchNorm1d(6), nn.ReLU(), nn.Linear(6, 3)), table),
    "layer_norms": Example(
        lambda: nn.Sequential(nn.LayerNorm(8), nn.Linear(8, 8), nn.Tanh(), nn.LayerNorm(8), nn.Linear(8, 3)), table
    ),
    "rows": Example(
        lambda: nn.Sequential(nn.Linear(8, 4), nn.GELU(), nn.Flatten(), nn.Linear(8, 3)), lambda: torch.randn(ROWS, 2, 8)
    ),
    "dropout": Example(lambda: nn.Sequential(nn.Linear(8, 7), nn.Dropout(0.4), nn.Linear(7, 3)), table),
    "softmax": Example(lambda: dense(nn.Softmax(1)), table, torch_loss=lambda p, y: F.nll_loss(p.log(), y)),
    "log_softmax": Example(lambda: dense(nn.LogSoftmax(1)), table, torch_loss=F.nll_loss),
    "sigmoid": Example(
        lambda: dense(nn.Sigmoid(), nn.Flatten(0), outputs=1), table, "binary_cross_entropy", F.binary_cross_entropy
    ),
    "logit": Example(lambda: dense(outputs=1), table, "binary_cross_entropy", F.binary_cross_entropy_with_logits),
    "regression": Example(lambda: dense(nn.Sigmoid(), outputs=2), table, "mse", F.mse_loss),
}
