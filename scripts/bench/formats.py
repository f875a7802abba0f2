"""Writes the same images and labels in each data format. Each writer gives the data flags that name its files."""

import struct
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.csv
import pyarrow.parquet
from PIL import Image

from product import data_flags

Writer = Callable[[Path, np.ndarray, np.ndarray], list[object]]


def table(images: np.ndarray, labels: np.ndarray) -> pyarrow.Table:
    pixels = np.ascontiguousarray(images.reshape(len(images), -1).T)
    return pyarrow.table({"label": labels, **{f"pixel{i}": column for i, column in enumerate(pixels)}})


def csv(folder: Path, images: np.ndarray, labels: np.ndarray) -> list[object]:
    pyarrow.csv.write_csv(table(images, labels), folder / "rows.csv")
    return ["--data", folder / "rows.csv"]


def parquet(folder: Path, images: np.ndarray, labels: np.ndarray) -> list[object]:
    pyarrow.parquet.write_table(table(images, labels), folder / "rows.parquet")
    return ["--data", folder / "rows.parquet"]


def npy(folder: Path, images: np.ndarray, labels: np.ndarray) -> list[object]:
    files = folder / "images.npy", folder / "labels.npy"
    np.save(files[0], images)
    np.save(files[1], labels)
    return data_flags(files)


def npz(folder: Path, images: np.ndarray, labels: np.ndarray) -> list[object]:
    np.savez_compressed(folder / "arrays.npz", x=images, y=labels)
    return ["--data", folder / "arrays.npz"]


def idx(folder: Path, images: np.ndarray, labels: np.ndarray) -> list[object]:
    files, unsigned_byte = (folder / "images.idx", folder / "labels.idx"), 8
    for file, array in zip(files, (images, labels), strict=True):
        file.write_bytes(struct.pack(f">HBB{array.ndim}I", 0, unsigned_byte, array.ndim, *array.shape) + array.tobytes())
    return data_flags(files)


def pictures(suffix: str) -> Writer:
    def write(folder: Path, images: np.ndarray, labels: np.ndarray) -> list[object]:
        for label in np.unique(labels):
            (folder / str(label)).mkdir()
        for i, (image, label) in enumerate(zip(images, labels, strict=True)):
            Image.fromarray(image[0]).save(folder / str(label) / f"{i:06}.{suffix}")
        return ["--data", folder]

    return write


# Each format with its smaller number of rows.
FORMATS: dict[str, tuple[Writer, int]] = {
    "CSV": (csv, 6000),
    "Parquet": (parquet, 6000),
    "`.npy`": (npy, 6000),
    "`.npz`": (npz, 6000),
    "IDX": (idx, 6000),
    "PNG": (pictures("png"), 1000),
    "JPEG": (pictures("jpg"), 1000),
}
