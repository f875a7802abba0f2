"""Drives the bbnode binary through its command line."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import fashion
from processes import REPOSITORY, output_of, running

CASES = REPOSITORY / "engine/ops/model/testdata/cases"
LOOPBACK = "/ip4/127.0.0.1/tcp/0"

Job = Mapping[str, object]  # with keys such as "params.rounds"
Status = dict[str, Any]


def data_flags(files: tuple[Path, Path]) -> list[object]:
    return ["--data", files[0], "--labels", files[1]]


def training(program: str, network: Path, rounds: int) -> Job:
    return {"program": program, "params.rounds": rounds, "params.eval_every": 0, "model.file": str(network)}


def fashion_job(net: str, rounds: int, batch: int) -> Job:
    """FedAvg in the setting of learner.py."""
    rates = {"model.learning_rate": 0.01, "model.momentum": 0.9, "data.batch_size": batch, "data.divide_by": 255}
    return {**training("fedavg", CASES / net / "model.onnx", rounds), **rates}


class Bbnode:
    """The binary, built from this checkout into a scratch folder. It keeps its defaults: encryption and checkpoints."""

    def __init__(self, scratch: Path) -> None:
        self.scratch, self.binary = scratch, scratch / "bbnode"
        output_of("go", "build", "-o", self.binary, "./cmd/bbnode")

    def run(self, *arguments: object) -> str:
        return output_of(self.binary, *arguments)

    def json(self, *arguments: object) -> Any:
        return json.loads(self.run(*arguments, "--json"))

    def write(self, job: Job) -> Path:
        path = self.scratch / "job.toml"
        path.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in job.items()))
        return path

    def local(self, job: Job, *flags: object) -> list[Status]:
        """The last status of every node of a job, the founder's first."""
        return self.json("local", self.write(job), *flags)["nodes"]

    def accuracy(self, network: Path, job: Job) -> float:
        return self.json("predict", network, "--job", self.write(job), *data_flags(fashion.files("t10k")))["accuracy"]

    def fresh_state(self) -> Path:
        state = self.scratch / "state"
        shutil.rmtree(state, ignore_errors=True)
        return state

    def wait(self, state: Path, until: str) -> None:
        self.run("status", "--state", state, "--wait", until, "--timeout", "10m")

    @contextmanager
    def staying(self, job: Job, *flags: object) -> Iterator[Path]:
        """Keeps a local swarm running for the length of a block, which gets the folder of its nodes' folders."""
        state = self.fresh_state()
        with running([[self.binary, "local", self.write(job), "--stay", "--state", state, *flags]]):
            yield state
