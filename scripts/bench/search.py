"""Nearest neighbours on bbnode and on FAISS, among images and among clustered vectors."""

import time
from typing import NamedTuple

import faiss
import numpy as np

import fashion
from processes import seconds
from product import Bbnode
from report import amount, header, row

K, NODES, REPEATS = 10, 4, 3
HNSW = {"m": 16, "ef_construction": 100, "ef_search": 48}


class Task(NamedTuple):
    name: str
    vectors: np.ndarray
    queries: np.ndarray


class Outcome(NamedTuple):
    """The seconds to build the index and to answer the queries, and the ids that were found."""

    built: float
    answered: float
    ids: np.ndarray


def images() -> Task:
    """The 60,000 training images, with 2,000 test images as queries."""
    train, test = (fashion.raw(part)[0].reshape(-1, 28 * 28).astype(np.float32) for part in ("train", "t10k"))
    return Task("Fashion-MNIST", train, test[:2000])


def clusters() -> Task:
    """100,000 vectors of 96 dimensions and 5,000 queries, around 200 centres."""
    random, width = np.random.default_rng(0), 96
    centres, spread = 2 * random.normal(size=(200, width)), np.linspace(1, 0.1, width)
    points = (random.choice(centres, 105_000) + spread * random.normal(size=(105_000, width))).astype(np.float32)
    return Task("clusters", points[5000:], points[:5000])


def faiss_index(kind: str, width: int) -> faiss.Index:
    if kind == "flat":
        return faiss.IndexFlatL2(width)
    index = faiss.IndexHNSWFlat(width, HNSW["m"])
    index.hnsw.efConstruction, index.hnsw.efSearch = HNSW["ef_construction"], HNSW["ef_search"]
    return index


def on_faiss(task: Task, kind: str, shards: int) -> Outcome:
    """Each shard is an index of its own, as each node has."""
    width = task.vectors.shape[1]
    index = faiss.IndexShards(width)
    for _ in range(shards):
        index.add_shard(faiss_index(kind, width))
    built = seconds(lambda: index.add(task.vectors))
    return Outcome(built, seconds(lambda: index.search(task.queries, K), REPEATS), index.search(task.queries, K)[1])


def on_bbnode(bbnode: Bbnode, task: Task, kind: str, nodes: int) -> Outcome:
    """Building includes the nodes' start and a checkpoint, and answering the command line."""
    vectors, queries = bbnode.scratch / "vectors.npy", bbnode.scratch / "queries.npy"
    np.save(vectors, task.vectors)
    np.save(queries, task.queries)
    job = {"program": "search", "index.use": kind, **{f"index.{key}": value for key, value in HNSW.items() if kind == "hnsw"}}
    launched = time.perf_counter()
    with bbnode.staying(job, "--nodes", nodes, "--data", vectors) as state:
        for node in range(nodes):
            bbnode.wait(state / f"peer-{node}", "done")
        built = time.perf_counter() - launched
        ask = ["invoke", "search", queries, "--input", f"k={K}", "--state", state / "peer-0"]
        return Outcome(built, seconds(lambda: bbnode.run(*ask, "--json"), REPEATS), np.array(bbnode.json(*ask)["ids"]))


def compare(bbnode: Bbnode, task: Task, kind: str, parts: int) -> None:
    exact = faiss.knn(task.queries, task.vectors, K)[1]
    theirs, ours = on_faiss(task, kind, parts), on_bbnode(bbnode, task, kind, parts)
    row(
        task.name,
        f"`{kind}`",
        str(parts),
        ", ".join(amount(side.built, "s") for side in (theirs, ours)),
        ", ".join(f"{len(task.queries) / side.answered:.0f}" for side in (theirs, ours)),
        f"{theirs.answered / ours.answered:.2f}x",
        ", ".join(f"{np.mean([np.isin(*pair) for pair in zip(exact, side.ids, strict=True)]):.3f}" for side in (theirs, ours)),
    )


def search(bbnode: Bbnode) -> None:
    """Both indexes beside FAISS, each side on all cores. A cell of two figures has FAISS's first."""
    header("Vectors", "Index", "Shards or nodes", "Build", "Queries per second", "Ratio", f"Recall@{K}")
    for task in (images(), clusters()):
        for kind in ("flat", "hnsw"):
            for parts in (1, NODES):
                compare(bbnode, task, kind, parts)
