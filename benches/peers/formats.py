"""From a file to its covariance: the whole `mest fit` process against each format's reader."""

import functools
import json
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import polars as pl
import rasterio
import scipy.io
from spectral import envi

from .harness import Array, Table, command_line, duration, heavy_tailed, ratio, side_by_side

LINES, SAMPLES, DIM = 1000, 1000, 10
Reader = Callable[[Path], Array]


def read_csv(path: Path) -> Array:
    return pl.read_csv(path, has_header=False).to_numpy()


def read_parquet(path: Path) -> Array:
    return pl.read_parquet(path).to_numpy()


def read_geotiff(path: Path) -> Array:
    with rasterio.open(path) as file:
        return np.asarray(file.read().reshape(DIM, -1).T)


FILES: list[tuple[str, str, str, Reader]] = [
    ("CSV, 4 decimals", "short.csv", "polars", read_csv),
    ("CSV, 17 digits", "long.csv", "polars", read_csv),
    ("Parquet, Zstandard", "zstd.parquet", "polars", read_parquet),
    ("Parquet, Snappy", "snappy.parquet", "polars", read_parquet),
    ("GeoTIFF, float32", "plain.tif", "rasterio", read_geotiff),
    ("GeoTIFF, float32, Deflate tiles", "deflate.tif", "rasterio", read_geotiff),
    ("GeoTIFF, int16, LZW", "lzw.tif", "rasterio", read_geotiff),
    (".npy", "data.npy", "NumPy", np.load),
    ("MATLAB v7", "data.mat", "SciPy", lambda path: scipy.io.loadmat(path)["data"]),
    (
        "ENVI BSQ, float32",
        "data.hdr",
        "spectral",
        lambda path: envi.open(path).open_memmap().reshape(-1, DIM),
    ),
]


def write_files(folder: Path) -> None:
    # Formatting is slow, so the rows repeat.
    rows, repeats = heavy_tailed((20_000, DIM)), LINES * SAMPLES // 20_000
    for name, pattern in [("short.csv", "%.4f"), ("long.csv", "%.17g")]:
        text = "".join(",".join(pattern % value for value in row) + "\n" for row in rows)
        (folder / name).write_text(text * repeats)
    # A codec would find those repeats.
    data = heavy_tailed((LINES * SAMPLES, DIM))
    pl.DataFrame(data).write_parquet(folder / "zstd.parquet")
    pl.DataFrame(data).write_parquet(folder / "snappy.parquet", compression="snappy")
    bands, place = data.T.reshape(DIM, LINES, SAMPLES), rasterio.Affine.scale(30, -30)
    for name, values, options in [
        ("plain.tif", bands.astype("f4"), {}),
        ("deflate.tif", bands.astype("f4"), {"compress": "deflate", "tiled": True}),
        ("lzw.tif", (50 * bands).astype("i2"), {"compress": "lzw", "predictor": 2}),
    ]:
        size = (SAMPLES, LINES, DIM, None, place, values.dtype)
        with rasterio.open(folder / name, "w", "GTiff", *size, **options) as file:
            file.write(values)
    np.save(folder / "data.npy", data)
    scipy.io.savemat(folder / "data.mat", {"data": data}, do_compression=True)
    envi.save_image(
        str(folder / "data.hdr"), data.reshape(LINES, SAMPLES, DIM), dtype="f4", interleave="bsq"
    )


def covariance(read: Reader, path: Path) -> Array:
    return np.cov(read(path), rowvar=False, bias=True)


def run() -> Iterable[Table]:
    table = Table(
        [
            f"{LINES * SAMPLES:,} × {DIM} as",
            "Peer",
            "Its time",
            "`mest fit --estimator scm`",
            "Speed-up",
        ]
    )
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder))
        for label, name, peer, read in FILES:
            path = Path(folder, name)
            theirs = functools.partial(covariance, read, path)
            ours = functools.partial(command_line, "fit", path, "--estimator", "scm", "--json")
            np.testing.assert_allclose(json.loads(ours())["scatter"], theirs(), rtol=1e-9)
            their_time, our_time = side_by_side(theirs, ours, rounds=4)
            table.add(
                label, peer, duration(their_time), duration(our_time), ratio(their_time / our_time)
            )
    yield table
