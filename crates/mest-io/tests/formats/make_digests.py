"""Writes digests.tsv: each public test array's shape and hash, as its reference reader reads it.

Usage: make_digests.py FOLDER, where FOLDER is the one that MEST_TEST_DATA names.
"""

import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
import scipy.io
import spectral


def numeric(name: str, value: object) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(value, np.ndarray) and value.size:
        if value.dtype.names:
            for field in value.dtype.names:
                yield from numeric(f"{name}.{field}", value[field].item())
        elif value.dtype.kind in "biufc":
            yield name, value


def arrays(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    if path.suffix == ".npy":
        yield "", np.load(path)
    elif path.suffix in (".img", ".dat"):
        yield "", spectral.envi.open(path.with_suffix(".hdr"), path).open_memmap(interleave="bip")
    elif path.suffix == ".sigmf-data":
        yield "", np.fromfile(path, "<i2").reshape(-1, 2)
    elif path.suffix == ".mat" and h5py.is_hdf5(path):
        for name, dataset in h5py.File(path).items():
            if dataset.attrs["MATLAB_class"] != b"char" and "MATLAB_empty" not in dataset.attrs:
                values = dataset[()].T
                yield name, values.T.view("c16").T if values.dtype.names else values
    elif path.suffix == ".mat":
        for name, value in scipy.io.loadmat(path).items():
            yield from numeric(name, value)


def main() -> None:
    root = Path(sys.argv[1])
    with (Path(__file__).parent / "digests.tsv").open("w") as out:
        for path in sorted(root.rglob("*.*")):
            for name, values in arrays(path):
                parts = np.ascontiguousarray(values, "<c16").view("<f8")
                canonical = np.where(np.isnan(parts), np.nan, parts + 0.0)
                digest = zlib.crc32(canonical.tobytes())
                print(path.relative_to(root), name, list(values.shape), digest, sep="\t", file=out)


if __name__ == "__main__":
    main()
