"""Writes the GeoTIFF, netCDF, HDF5, Parquet and workbook fixtures, with those formats' usual tools.

Each image is 20 × 35 × 3, and counts from 0 in C order, less 100 where it is signed. A complex one
is k - 2k·j.
"""

import datetime
import decimal
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pandas as pd
import polars as pl
import rasterio
import xarray as xr

FOLDER = Path(__file__).parent / "fixtures"
IMAGE = np.arange(2100).reshape(20, 35, 3)
TILED = {"tiled": True, "blockxsize": 16, "blockysize": 16}
PLACE = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 0, 500_000, 0, -30, 4_000_000)}


def geotiff(
    name: str, values: np.ndarray, dtype: str, **options: object
) -> rasterio.io.DatasetWriter:
    size = dict(zip(["height", "width", "count"], values.shape, strict=True))
    file = rasterio.open(FOLDER / name, "w", "GTiff", dtype=dtype, **size, **PLACE, **options)
    file.write(values.transpose(2, 0, 1))
    return file


def write_geotiffs() -> None:
    signed, waves = IMAGE - 100, (IMAGE * (1 - 2j)).astype("c8")
    geotiff("plain.tif", signed, "int16", interleave="band", endianness="big", blockysize=8).close()
    geotiff(
        "tiles.tif", signed, "int16", compress="lzw", predictor=2, bigtiff="yes", **TILED
    ).close()
    geotiff(
        "floats.tif", signed, "float32", compress="zstd", predictor=3, interleave="band", **TILED
    ).close()
    geotiff("bits.tif", IMAGE, "uint16", nbits=12, compress="packbits").close()
    geotiff("complex.tif", waves, "complex_int16", compress="deflate", blockysize=7).close()
    with geotiff(
        "scaled.tif", signed, "int16", compress="deflate", predictor=2, nodata=-99
    ) as file:
        file.scales, file.offsets, file.descriptions = [1, 2, 4], [0, 0, 10], ["r", "g", "b & c"]
        file.write_mask(np.arange(700).reshape(20, 35) != 5)
        file.build_overviews([2])


def write_containers() -> None:
    grid = {"lat": 50 - 0.5 * np.arange(20), "lon": 10 + 0.25 * np.arange(35)}
    values = np.where(IMAGE == 1, np.nan, 0.5 * IMAGE + 7).transpose(2, 0, 1)
    arrays = {"cube": (("time", "lat", "lon"), values), "flag": (("time",), np.int8([4, 5, 6]))}
    packed = {"dtype": "i2", "scale_factor": 0.5, "add_offset": 7, "_FillValue": -1}
    for name, kind, more in [
        ("classic.nc", "NETCDF3_CLASSIC", {}),
        ("four.nc", "NETCDF4", {"zlib": True}),
    ]:
        encoding = {"cube": {**packed, **more}}
        xr.Dataset(arrays, grid).to_netcdf(
            FOLDER / name, format=kind, encoding=encoding, unlimited_dims=["time"]
        )
    halves = np.dtype([("r", "<f2"), ("i", "<f2")])
    with h5py.File(FOLDER / "product.h5", "w") as file:
        small = IMAGE[:4] * (1 - 2j)
        file["swath/HH"] = small[..., 0].astype("c8")
        file["swath/HV"] = (
            np.stack([small[..., 1].real, small[..., 1].imag], -1).astype("f2").view(halves)[..., 0]
        )
        file.create_dataset(
            "swath/VV", data=small[..., 2], chunks=(3, 8), compression="gzip", shuffle=True
        )


def write_oddities() -> None:
    cube = np.arange(60).reshape(4, 5, 3)
    size = {"height": 4, "width": 5, "count": 3, "dtype": "int16"}
    with rasterio.open(FOLDER / "lerc.tif", "w", compress="lerc", endianness="big", **size) as out:
        out.write(cube.transpose(2, 0, 1))
    with netCDF4.Dataset(FOLDER / "turned.nc", "w", format="NETCDF3_CLASSIC") as file:
        for name, axis, places in [("u", "X", 10 * np.arange(5)), ("v", "Y", np.arange(4))]:
            file.createDimension(name, len(places))
            file.createVariable(name, "f8", name)[:] = places
            file[name].axis = axis
        file.createDimension("time", 3)
        packed = file.createVariable("cube", "i2", ("u", "time", "v"))
        packed.scale_factor = 0.5
        packed[:] = np.ma.masked_equal(cube.transpose(1, 2, 0), 1) / 2


def write_tables() -> None:
    rows = np.arange(12)
    frame = pd.DataFrame(
        {
            "site": pd.Categorical(["a", "b", None] * 4),
            "x": np.where(rows == 3, np.nan, np.cos(rows).round(6)),
            "count": pd.array([*rows[:-1] ** 2, None], "Int64"),
            "ok": rows % 2 == 0,
            "price": [decimal.Decimal(int(row * row)) / 4 for row in rows],
            "grade": pd.Categorical(rows % 3),
        },
        pd.Index([datetime.date(2024, 1, 1 + row) for row in rows], name="day"),
    )
    frame.to_csv(FOLDER / "table.csv")
    frame.to_parquet(FOLDER / "pandas.parquet", row_group_size=5)
    pl.read_csv(FOLDER / "table.csv", try_parse_dates=True).write_parquet(FOLDER / "polars.parquet")
    for name, engine in [("book.xlsx", "openpyxl"), ("book.ods", "odf")]:
        with pd.ExcelWriter(FOLDER / name, engine) as book:
            pd.DataFrame({"About": ["made", "up"]}).to_excel(book, sheet_name="Notes", index=False)
            title = pd.DataFrame([["Readings; 2024"]])
            title.to_excel(book, sheet_name="Data", index=False, header=False)
            frame.astype({"price": float}).to_excel(book, sheet_name="Data", startrow=2, startcol=1)


if __name__ == "__main__":
    write_geotiffs()
    write_containers()
    write_oddities()
    write_tables()
