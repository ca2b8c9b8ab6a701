"""xarray's arrays, whose dimensions' names say which holds the bands."""

from __future__ import annotations

import sys
from typing import Any

from .. import _native


def is_xarray(data: object) -> bool:
    xarray = sys.modules.get("xarray")
    return xarray is not None and isinstance(data, xarray.DataArray | xarray.Dataset)


class Grid:
    """Any array, with its bands last. One of xarray's labels the maps that come of it."""

    def __init__(self, data: Any) -> None:
        self.data, self.is_image, self._labelled = data, False, None
        if is_xarray(data):
            self._labelled = self._arranged(data)
            self.data = self._labelled.data

    def _arranged(self, data: Any) -> Any:
        xarray = sys.modules["xarray"]
        is_set = isinstance(data, xarray.Dataset)
        # rioxarray leaves the no-data value and the scale in the attributes.
        decoded = xarray.decode_cf(data if is_set else data.to_dataset(name="values"))
        array = decoded.to_dataarray("variable") if is_set else decoded["values"]
        # A coordinate's CF attribute says which way it runs, whatever it is called.
        names = [str(array[own].attrs.get("axis", own)) for own in array.dims]
        grid, bands = _native.axes_by_name(names, array.shape)
        self.is_image = grid is not None
        if grid is not None:
            others = [own for axis, own in enumerate(array.dims) if axis not in (*grid, bands)]
            name = None if bands is None else array.dims[bands]
            array = array.squeeze([own for own in others if array.sizes[own] == 1])
            return array.expand_dims("_band", -1) if name is None else array.transpose(..., name)
        return array if bands is None else array.transpose(..., array.dims[bands])

    def coordinates(self, axis: int) -> Any:
        """The labels along one axis, if it has any."""
        own = self._labelled
        return None if own is None else own.indexes.get(own.dims[axis])

    def aligned(self, values: Any) -> Any:
        """A map that goes with this scene, with its axes in the same order and direction."""
        if self._labelled is None or not is_xarray(values):
            return values
        dims = self._labelled.dims[:-1]
        values = values.squeeze(
            [own for own in values.dims if own not in dims and values.sizes[own] == 1]
        )
        for dim in set(dims) & set(values.indexes) & set(self._labelled.indexes):
            if (
                len({own.indexes[dim].is_monotonic_increasing for own in (values, self._labelled)})
                > 1
            ):
                values = values.isel({dim: slice(None, None, -1)})
        return (values.transpose(*dims) if set(values.dims) == set(dims) else values).data

    def label(self, fields: dict[str, Any], **inner: tuple[str, ...]) -> dict[str, Any]:
        """The `fields`, with each map on the scene's coordinates. `inner` names further axes."""
        if self._labelled is None:
            return fields
        pixels = self._labelled.isel({self._labelled.dims[-1]: 0}, drop=True)

        def labelled(name: str, values: Any) -> Any:
            if getattr(values, "shape", ())[: pixels.ndim] != pixels.shape:
                return values
            dims = (*pixels.dims, *inner.get(name, ("signature",)))[: values.ndim]
            return type(pixels)(values, pixels.coords, dims, name)

        return {name: labelled(name, values) for name, values in fields.items()}
