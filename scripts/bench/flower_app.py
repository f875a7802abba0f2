"""flower_task.py as the two apps that flower_superlink.py submits."""

import json
from pathlib import Path

from flwr.client import Client as AnyClient
from flwr.client import ClientApp
from flwr.common import Context
from flwr.server import ServerApp, ServerAppComponents, ServerConfig

from flower_task import Client, Observer, Task


def task_of(context: Context) -> Task:
    config = context.run_config
    return Task(str(config["net"]), int(config["clients"]), int(config["rounds"]), int(config["batch"]))


def make_client(context: Context) -> AnyClient:
    return Client(task_of(context), int(context.node_config["index"])).to_client()


def make_server(context: Context) -> ServerAppComponents:
    task, result = task_of(context), Path(str(context.run_config["result"]))
    observer = Observer(task, float(context.run_config["launched"]), lambda figures: result.write_text(json.dumps(figures)))
    return ServerAppComponents(strategy=observer.strategy(), config=ServerConfig(task.rounds))


client = ClientApp(make_client)
server = ServerApp(server_fn=make_server)
