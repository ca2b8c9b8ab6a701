"""Writes digests.tsv: each public test array's shape and hash, as its reference reader reads it.

Usage: make_digests.py FOLDER, where FOLDER is the one that MEST_TEST_DATA names.
"""

import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
import rasterio
import scipy.io
import spectral
import xarray as xr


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
        image = spectral.envi.open(path.with_suffix(".hdr"), path)
        gains, offsets = (
            np.array(image.metadata.get(f"data {key} values", usual), float)
            for key, usual in [("gain", 1), ("offset", 0)]
        )
        yield "", (image.open_memmap(interleave="bip") * gains + offsets) / image.scale_factor
    elif path.suffix == ".tif":
        with rasterio.open(path) as file:
            values = file.read(masked=True).astype(float).filled(np.nan).transpose(1, 2, 0)
            yield "", values * file.scales + file.offsets
    elif path.suffix == ".nc":
        # In double precision, whatever the type of the scale factor.
        raw = xr.open_dataset(path, decode_cf=False)
        for variable in raw.data_vars.values():
            scale = {"scale_factor", "add_offset"} & variable.attrs.keys()
            variable.attrs |= {key: float(variable.attrs[key]) for key in scale}
        for name, variable in xr.decode_cf(raw, decode_times=False).data_vars.items():
            yield str(name), variable.squeeze().values[..., None]
    elif path.suffix == ".h5":
        for dataset in h5py.File(path)["science/LSAR/RSLC/swaths/frequencyA"].values():
            if dataset.dtype.names:
                yield dataset.name, dataset["r"] + 1j * dataset["i"].astype(float)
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
        folders = [root / name for name in ("complex", "eeg", "formats", "rasters", "scenes")]
        for path in sorted(path for folder in folders for path in folder.rglob("*.*")):
            for name, values in arrays(path):
                parts = np.ascontiguousarray(values, "<c16").view("<f8")
                canonical = np.where(np.isnan(parts), np.nan, parts + 0.0)
                digest = zlib.crc32(canonical.tobytes())
                print(path.relative_to(root), name, list(values.shape), digest, sep="\t", file=out)


if __name__ == "__main__":
    main()
