"""Writes the same 12 rows as NumPy, PyArrow and Pillow save them. Run it in this folder."""

import decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

x = (np.arange(72) * 37 % 256).astype(np.uint8).reshape(12, 2, 3)
y = np.arange(12) % 3

np.save("x.npy", x)
np.save("y.npy", y)
np.save("fortran.npy", np.asfortranarray(x.astype(">f8")))
np.savez("stored.npz", x.astype(np.float32), y)
np.savez_compressed("packed.npz", x_train=x, y_train=y, x_test=x[:2], y_test=y[:2])

flat = x.reshape(12, 6)
columns = {
    "label": pa.array(y.astype(str)).dictionary_encode(),
    "p5": pa.array([decimal.Decimal(int(v)) for v in flat[:, 5]], pa.decimal128(9, 2)),
    "p4": flat[:, 4].astype(np.float16),
    "p3": flat[:, 3].astype(np.float64),
    "p2": flat[:, 2].astype(np.float32),
    "p1": flat[:, 1].astype(np.int64),
    "p0": flat[:, 0],
    "seen": np.arange(12).astype("datetime64[D]"),
    "tags": [[1, 2]] * 12,
}
pq.write_table(pa.table(columns), "snappy.parquet", row_group_size=5, store_schema=False, write_statistics=False)
pq.write_table(pa.table(columns), "zstd.parquet", compression="zstd", data_page_version="2.0", store_schema=False)

for row, (image, label) in enumerate(zip(x, y, strict=True)):
    Path(f"images/{label}").mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).convert(["L", "RGB", "P", "RGBA"][row % 4]).save(f"images/{label}/{row}.png")
