"""Writes fixtures/ with NumPy, SciPy and h5py, so that no reader is tested against our own writer.

Each cube has the shape (2, 3, 4) and counts from 0 in C order. A complex one is k - 2k·j.
"""

from pathlib import Path

import h5py
import numpy as np
import scipy.io
import scipy.sparse

FOLDER = Path(__file__).parent / "fixtures"
CUBE = np.arange(24).reshape(2, 3, 4)
COMPLEX = CUBE * (1 - 2j)
MASK = CUBE[..., 0] > 4


def write_v73(path: Path) -> None:
    pair = np.dtype([("real", "<f4"), ("imag", "<f4")])
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values, matlab_class in [
            ("cube", CUBE.astype(">i2"), "int16"),
            ("mask", MASK.astype("u1"), "logical"),
            ("radar/iq", COMPLEX.astype("c8").view(pair), "single"),
            ("note", np.array([[104, 105]], "u2"), "char"),
        ]:
            compression = "gzip" if name == "cube" else None
            dataset = file.create_dataset(name, data=values.T, compression=compression)
            dataset.attrs["MATLAB_class"] = np.bytes_(matlab_class)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def main() -> None:
    np.save(FOLDER / "c_order.npy", CUBE.astype("<f8"))
    np.save(FOLDER / "fortran.npy", np.asfortranarray(COMPLEX.astype(">c8")))
    np.save(FOLDER / "records.npy", np.zeros(2, [("a", "f8")]))
    codes = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
    types = {f"{name}_{code}": CUBE.astype(order + code)
             for code in codes for name, order in [("little", "<"), ("big", ">")]}  # fmt: skip
    halves = np.array([-0.5, 65504, 2.0**-24, np.inf], "f2")
    np.savez_compressed(FOLDER / "types.npz", **types, halves=halves, negative=-CUBE.astype("i2"))
    np.savez(FOLDER / "stored.npz", cube=COMPLEX, mask=MASK, note="hi")
    variables = {
        "cube": CUBE.astype("i4"),
        "mask": MASK,
        "radar": {"iq": COMPLEX},
        "note": "hi",
        "sparse": scipy.sparse.eye(2).tocsc(),
    }
    scipy.io.savemat(FOLDER / "v6.mat", variables)
    scipy.io.savemat(FOLDER / "v7.mat", variables, do_compression=True)
    write_v73(FOLDER / "v73.mat")


if __name__ == "__main__":
    main()
