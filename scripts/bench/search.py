"""Nearest neighbours among the 60,000 training images, with test images as queries, on bbnode and on FAISS."""

import time

import faiss
import numpy as np

import fashion
from processes import seconds
from product import Bbnode
from report import amount, header, row

QUERIES, K = 2000, 10
HNSW = {"m": 16, "ef_construction": 100, "ef_search": 48}


def vectors(part: str) -> np.ndarray:
    images, _ = fashion.raw(part)
    return images.reshape(len(images), -1).astype(np.float32)


def faiss_index(kind: str, width: int) -> faiss.Index:
    if kind == "flat":
        return faiss.IndexFlatL2(width)
    index = faiss.IndexHNSWFlat(width, HNSW["m"])
    index.hnsw.efConstruction, index.hnsw.efSearch = HNSW["ef_construction"], HNSW["ef_search"]
    return index


def on_faiss(kind: str, images: np.ndarray, queries: np.ndarray) -> tuple[float, float, np.ndarray]:
    """The seconds to build the index and to answer the queries, and the ids that it found."""
    index = faiss_index(kind, images.shape[1])
    return seconds(lambda: index.add(images)), seconds(lambda: index.search(queries, K), 2), index.search(queries, K)[1]


def on_bbnode(bbnode: Bbnode, kind: str, nodes: int, queries: np.ndarray) -> tuple[float, float, np.ndarray]:
    """The same, with the nodes' start in the first figure, and the command line in the second."""
    file, launched = bbnode.scratch / "queries.npy", time.perf_counter()
    np.save(file, queries)
    job = {"program": "search", "index.use": kind, **{f"index.{key}": value for key, value in HNSW.items() if kind == "hnsw"}}
    with bbnode.staying(job, "--nodes", nodes, "--data", fashion.files("train")[0]) as state:
        for node in range(nodes):
            bbnode.wait(state / f"peer-{node}", "done")
        built, ask = time.perf_counter() - launched, ["invoke", "search", file, "--input", f"k={K}", "--state", state / "peer-0"]
        return built, seconds(lambda: bbnode.run(*ask, "--json"), 2), np.array(bbnode.json(*ask)["ids"])


def search(bbnode: Bbnode) -> None:
    """Queries per second of both indexes beside FAISS, each side on all cores."""
    images, queries = vectors("train"), vectors("t10k")[:QUERIES]
    theirs = {kind: on_faiss(kind, images, queries) for kind in ("flat", "hnsw")}
    exact = theirs["flat"][2]
    header("Index", "On", "Build", "Queries per second", "Ratio to FAISS", f"Recall@{K}")
    for kind, peer in theirs.items():
        ours = {"bbnode, 1 node": on_bbnode(bbnode, kind, 1, queries), "bbnode, 4 nodes": on_bbnode(bbnode, kind, 4, queries)}
        for side, (built, answered, ids) in {"FAISS": peer, **ours}.items():
            recall = np.mean([np.isin(true, found) for true, found in zip(exact, ids, strict=True)])
            row(
                f"`{kind}`", side, amount(built, "s"), f"{QUERIES / answered:,.0f}", f"{peer[1] / answered:.2f}x", f"{recall:.3f}"
            )
