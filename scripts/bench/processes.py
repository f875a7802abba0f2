"""Starts, times and ends the processes of a measurement."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parent.parent

Command = Sequence[object]


def restrain_peers() -> None:
    """Keeps Flower off the network and PyTorch on one thread, in this process and its children. Call it before their import."""
    os.environ.update(FLWR_TELEMETRY_ENABLED="0", FLWR_DISABLE_UPDATE_CHECK="1", FLWR_DISABLE_RUNTIME_DEPENDENCY_INSTALLATION="1")
    os.environ.update(OMP_NUM_THREADS="1")


def loopback_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def output_of(*command: object) -> str:
    """Runs a command in the repository. Its failure ends the script."""
    words = list(map(str, command))
    result = subprocess.run(words, capture_output=True, text=True, cwd=REPOSITORY, check=False)
    if result.returncode != 0:
        sys.exit(f"{' '.join(words)} failed:\n{result.stdout[-3000:]}{result.stderr[-3000:]}")
    return result.stdout


def script(name: str, *arguments: object) -> str:
    return output_of(sys.executable, HERE / name, *arguments)


@contextmanager
def running(commands: Sequence[Command]) -> Iterator[list[subprocess.Popen[bytes]]]:
    """Keeps processes running for the length of a block. What they print goes to standard error."""
    children = [subprocess.Popen(list(map(str, command)), stdout=sys.stderr) for command in commands]
    try:
        yield children
    finally:
        for child in children:
            child.terminate()
        for child in children:
            child.wait()


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The wall time of the fastest of several runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
