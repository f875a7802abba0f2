"""Whole FedAvg rounds on bbnode and on Flower, as processes on loopback."""

import json
import time
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import onnx

import fashion
import networks
import runtime
from processes import script
from product import Bbnode, Status, data_flags, fashion_job, training
from report import amount, header, row, verdict, versus, versus_header


@dataclass(frozen=True)
class Setting:
    net: str  # a name in nets.py, or blob:MEGABYTES for transfer and averaging alone
    clients: int
    rounds: int
    batch: int = 32


@dataclass(frozen=True)
class Figures:
    round_s: float
    client_peak_mb: float
    server_peak_mb: float
    first_round_done_s: float = float("nan")
    accuracy: float = float("nan")


def figures_of(nodes: list[Status]) -> Figures:
    server, *clients = (node["peak_rss_bytes"] / 2**20 for node in nodes)
    return Figures(nodes[0]["round_seconds"], max(clients), server)


def flower(setting: Setting, launcher: str = "flower_fedavg.py") -> Figures:
    return Figures(**json.loads(script(launcher, setting.net, setting.clients, setting.rounds, setting.batch).splitlines()[-1]))


def trained_file(bbnode: Bbnode) -> Path:
    return bbnode.scratch / "trained.onnx"


def train(bbnode: Bbnode, setting: Setting) -> Figures:
    """Test data would count in the clients' memory, so the final model is scored apart, as Flower's is."""
    job, state, launched = fashion_job(setting.net, setting.rounds, setting.batch), bbnode.fresh_state(), time.time()
    flags = ["--nodes", setting.clients, "--state", state, "--out", trained_file(bbnode)]
    figures = figures_of(bbnode.local(job, *flags, *data_flags(fashion.files("train"))))
    first = datetime.fromisoformat(bbnode.json("history", "--state", state / "server-0")[0]["ended"]).timestamp()
    return replace(figures, first_round_done_s=first - launched, accuracy=bbnode.accuracy(trained_file(bbnode), job))


def pass_on(bbnode: Bbnode, megabytes: int, clients: int, count: int) -> Figures:
    """The clients send the model back untrained."""
    job = {**training("fedavg", networks.chain(bbnode.scratch, megabytes), count), "params.local_epochs": 0}
    return figures_of(bbnode.local(job, "--nodes", clients, *data_flags(networks.examples(bbnode.scratch, clients))))


def rounds(bbnode: Bbnode) -> None:
    """Fashion-MNIST rounds, launch and memory beside Flower's leanest mode."""
    versus_header("Flower")
    for net, batch, target in [("mlp", 32, 3), ("mlp", 10, 4), ("lenet", 32, 4)]:
        setting = Setting(net, clients=4, rounds=6, batch=batch)
        theirs, ours = flower(setting), train(bbnode, setting)
        versus(f"Round, `{net}`, batch {batch}", theirs.round_s, ours.round_s, "s", target)
        row("its accuracy after 6 rounds", f"{theirs.accuracy:.2%}", f"{ours.accuracy:.2%}", "", "")
        if (net, batch) == ("mlp", 32):
            versus("its launch to the end of round 1", theirs.first_round_done_s, ours.first_round_done_s, "s", 7)
            versus("its peak memory, client", theirs.client_peak_mb, ours.client_peak_mb, "MiB", 4)


def transfer(bbnode: Bbnode) -> None:
    """Transfer and averaging alone beside Flower's leanest mode."""
    versus_header("Flower")
    for megabytes, clients, count, target in [(1, 4, 40, 2), (10, 4, 15, 3), (100, 4, 5, 5), (1, 16, 30, 2)]:
        theirs, ours = flower(Setting(f"blob:{megabytes}", clients, count)), pass_on(bbnode, megabytes, clients, count)
        versus(f"Transfer and averaging, {megabytes} MB, {clients} clients", theirs.round_s, ours.round_s, "s", target)
        if megabytes == 100:
            versus("its peak memory, server", theirs.server_peak_mb, ours.server_peak_mb, "MiB", 5)
            server_memory(bbnode, megabytes)


def server_memory(bbnode: Bbnode, megabytes: int) -> None:
    """Some runs peak one model higher, and long ones more often. So each takes in 80 replies."""
    peaks = {clients: pass_on(bbnode, megabytes, clients, 80 // clients).server_peak_mb for clients in (4, 8, 16)}
    for clients, peak in peaks.items():
        flat = verdict("within 10% of 4", peak <= 1.1 * peaks[4]) if clients > 4 else ""
        row(f"the same over 80 replies of {clients} clients", "", amount(peak, "MiB"), "", flat)


def superlink(bbnode: Bbnode) -> None:
    """A Fashion-MNIST round beside Flower's SuperLink mode."""
    versus_header("Flower's SuperLink")
    setting = Setting("mlp", clients=4, rounds=3)
    theirs, ours = flower(setting, "flower_superlink.py"), train(bbnode, setting)
    versus("Round, `mlp`, batch 32", theirs.round_s, ours.round_s, "s")
    versus("its launch to the end of round 1", theirs.first_round_done_s, ours.first_round_done_s, "s")
    row("its accuracy after 3 rounds", f"{theirs.accuracy:.2%}", f"{ours.accuracy:.2%}", "", "")


def runtime_accuracy(network: Path) -> float:
    onnx.checker.check_model(network, full_check=True)
    return fashion.accuracy(runtime.load(network))


def accuracy(bbnode: Bbnode) -> None:
    """What a residual network and a transformer learn under FedAvg beside Flower, and their exports in ONNX Runtime."""
    header("Network", "Flower", "bbnode", "Its export in ONNX Runtime", "Target")
    for net in ("resnet", "transformer"):
        setting = Setting(net, clients=4, rounds=3)
        theirs, ours = flower(setting).accuracy, train(bbnode, setting).accuracy
        scores = (f"{score:.2%}" for score in (theirs, ours, runtime_accuracy(trained_file(bbnode))))
        row(f"`{net}`", *scores, verdict("at most 1 point below", ours >= theirs - 0.01))
