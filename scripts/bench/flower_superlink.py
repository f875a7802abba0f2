"""Runs flower_task.py as Flower is deployed: a SuperLink and a SuperNode for each client, on loopback, without TLS.

    flower_superlink.py NET CLIENTS ROUNDS BATCH

It prints the figures as one line of JSON. By Flower's default, a SuperNode starts a new process for each message.
"""

import json
import os
import shutil
import socket
import sys
import tempfile
import time
from pathlib import Path

import processes

APP_MODULES = ["flower_app.py", "flower_task.py", "learner.py", "fashion.py", "nets.py"]
PROJECT = """[project]
name = "fedavg"
version = "1.0.0"
dependencies = []

[tool.flwr.app]
publisher = "bbnode"
components = { serverapp = "flower_app:server", clientapp = "flower_app:client" }

[tool.flwr.app.config]
"""
START_SECONDS = 300


def write_app(folder: Path, config: dict[str, object]) -> None:
    folder.mkdir()
    for module in APP_MODULES:
        shutil.copy(processes.HERE / module, folder)
    (folder / "pyproject.toml").write_text(PROJECT + "".join(f"{key} = {json.dumps(value)}\n" for key, value in config.items()))


def listen_flags(address: str) -> list[str]:
    host, port = address.split(":")
    return ["--insecure", "--host", host, "--port", port]


def await_listener(address: str) -> None:
    host, port = address.split(":")
    for _ in range(START_SECONDS * 10):
        with socket.socket() as probe:
            if probe.connect_ex((host, int(port))) == 0:
                return
        time.sleep(0.1)
    sys.exit(f"the SuperLink does not listen on {address}")


def main(home: Path) -> None:
    net, (clients, rounds, batch) = sys.argv[1], map(int, sys.argv[2:5])
    address, result = processes.loopback_address(), home / "figures.json"
    processes.restrain_peers()
    os.environ.update(FLWR_HOME=str(home), PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    (home / "config.toml").write_text(
        f'[superlink]\ndefault = "here"\n[superlink.here]\naddress = "{address}"\ninsecure = true\n'
    )
    task = {"net": net, "clients": clients, "rounds": rounds, "batch": batch}
    write_app(home / "app", {**task, "launched": time.time(), "result": str(result)})

    link = ["flower-superlink", *listen_flags(address), "--disable-runtime-dependency-installation"]
    nodes = [
        ["flower-supernode", *listen_flags(processes.loopback_address()), "--superlink", address, "--node-config", f"index={i}"]
        for i in range(clients)
    ]
    with processes.running([link]):
        await_listener(address)
        with processes.running(nodes):
            log = processes.output_of("flwr", "run", home / "app", "here", "--stream")
    if not result.exists():
        sys.exit(f"the run did not reach its last round:\n{log[-3000:]}")
    print(result.read_text())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
