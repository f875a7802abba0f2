"""Times the command line on a small input and on one ten times as large."""

import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import fashion
import networks
import runtime
from formats import FORMATS, Writer
from processes import running, seconds
from product import CASES, LOOPBACK, Bbnode, Job, data_flags, fashion_job, training
from report import amount, header, row, versus, versus_header

CODECS = ["none", "f16", "bf16", "int8", "topk"]
AGGREGATORS = ["fedavgm", "fedadam", "median", "trimmed_mean", "krum"]
CLIENTS = 5  # the fewest that krum takes


def growth(work: str, small: int, unit: str, measure: Callable[[int], float]) -> None:
    first, second = measure(small), measure(10 * small)
    row(work, f"{small:,} {unit}", amount(first, "s"), amount(second, "s"), f"{second / first:.1f}x")


def predict(bbnode: Bbnode, net: str, rows: int) -> None:
    """ONNX Runtime is timed from loading the network to saving the outputs, without the start of Python."""
    network, x, ours, theirs = bbnode.scratch / "net.onnx", *(bbnode.scratch / f"{name}.npy" for name in ("x", "ours", "theirs"))
    images, labels = fashion.load("train", slice(rows))
    np.save(x, images)
    np.save(bbnode.scratch / "y.npy", labels)
    untrained = {**training("solo", CASES / net / "model.onnx", 1), "params.local_epochs": 0}
    bbnode.local(untrained, *data_flags((x, bbnode.scratch / "y.npy")), "--out", network)  # in its form for inference

    def on_runtime() -> None:
        run = runtime.load(network)
        np.save(theirs, np.concatenate([run(batch) for batch in np.split(np.load(x), rows // 100)]))

    peer, own = seconds(on_runtime, 2), seconds(lambda: bbnode.run("predict", network, "--data", x, "--out", ours), 2)
    np.testing.assert_allclose(np.load(ours), np.load(theirs), atol=1e-4)
    versus(f"`predict`, `{net}`, {rows:,} images", peer, own, "s")


def chain_job(bbnode: Bbnode, program: str, length: int, width: int = networks.WIDTH, rounds: int = 1) -> Job:
    return training(program, networks.chain(bbnode.scratch, length, width), rounds)


def chain_data(bbnode: Bbnode, rows: int) -> list[object]:
    return data_flags(networks.examples(bbnode.scratch, rows))


def compile_chain(bbnode: Bbnode, width: int, length: int) -> float:
    job = bbnode.write(chain_job(bbnode, "fedavg", length, width))
    return seconds(lambda: bbnode.run("compile", job), 2)


def load_format(bbnode: Bbnode, write: Writer, rows: int) -> float:
    """`compile` with data flags reads and checks the data, as a node does at its start."""
    images, labels = fashion.raw("train")
    with tempfile.TemporaryDirectory(dir=bbnode.scratch) as folder:
        flags = write(Path(folder), images[:rows], labels[:rows])
        named = (
            {"data.features": [f"pixel{i}" for i in range(images[0].size)]} if str(flags[1]).endswith(("csv", "parquet")) else {}
        )
        job = bbnode.write({**fashion_job("mlp", 1, 32), **named})
        return seconds(lambda: bbnode.run("compile", job, *flags), 2)


def round_with(bbnode: Bbnode, slot: str, component: str, megabytes: int) -> float:
    """Each client takes one step on one example, so that there is an update to code and to average."""
    job = {**chain_job(bbnode, "fedavg", megabytes, rounds=5), "params.quorum": CLIENTS, f"{slot}.use": component}
    return bbnode.local(job, "--nodes", CLIENTS, *chain_data(bbnode, CLIENTS))[0]["round_seconds"]


def stopped_node(bbnode: Bbnode, megabytes: int) -> Path:
    """The folder of a node that has trained a model of that size."""
    state = bbnode.fresh_state()
    bbnode.local(chain_job(bbnode, "solo", megabytes), "--state", state, *chain_data(bbnode, 1))
    return state / "peer-0"


def export(bbnode: Bbnode, suffix: str, megabytes: int) -> float:
    state = stopped_node(bbnode, megabytes)
    return seconds(lambda: bbnode.run("export", "--state", state, "--out", bbnode.scratch / f"exported.{suffix}"), 2)


def restart(bbnode: Bbnode, megabytes: int) -> float:
    state = stopped_node(bbnode, megabytes)
    with running([[bbnode.binary, "run", "--state", state, "--listen", LOOPBACK]]):
        return seconds(lambda: bbnode.wait(state, "done"))


def status_under_load(bbnode: Bbnode, megabytes: int) -> float:
    """The median of nine calls to a client, while four clients train without end."""
    with bbnode.staying(chain_job(bbnode, "fedavg", megabytes, rounds=100_000), *chain_data(bbnode, 4000)) as state:
        bbnode.wait(state / "client-0", "running")
        return statistics.median(seconds(lambda: bbnode.json("status", "--state", state / "client-0")) for _ in range(9))


def commands(bbnode: Bbnode) -> None:
    """`predict` beside ONNX Runtime; then the other commands, formats, codecs and aggregators at two sizes."""
    versus_header("ONNX Runtime")
    for net, rows in [("mlp", 6000), ("lenet", 3000), ("cnn", 500), ("resnet", 500), ("transformer", 500)]:
        predict(bbnode, net, rows)
        predict(bbnode, net, 10 * rows)

    header("Work", "Small input", "Its time", "At ten times the size", "Growth")
    growth("`compile`, a large network", 10, "MB", partial(compile_chain, bbnode, networks.WIDTH))
    growth("`compile`, a deep network", 300, "layers", partial(compile_chain, bbnode, 8))
    for suffix in ("onnx", "safetensors"):
        growth(f"`export` to `.{suffix}`", 10, "MB", partial(export, bbnode, suffix))
    growth("Restart from a checkpoint", 10, "MB", partial(restart, bbnode))
    growth("`status --json` under load", 3, "MB", partial(status_under_load, bbnode))
    for name, (write, rows) in FORMATS.items():
        growth(f"Loading {name}", rows, "images", partial(load_format, bbnode, write))
    for slot, components in [("codec", CODECS), ("aggregator", AGGREGATORS)]:
        for component in components:
            growth(f"Round of {CLIENTS} clients, {slot} `{component}`", 2, "MB", partial(round_with, bbnode, slot, component))
