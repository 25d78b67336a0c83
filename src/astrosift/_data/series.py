"""What light curves and spectra share."""

from __future__ import annotations

import dataclasses
from numbers import Integral
from typing import TYPE_CHECKING

import astropy.units as u
import numpy as np

from .resource import Resource

if TYPE_CHECKING:
    from astropy.io import fits


def check_lengths(axis: np.ndarray, *columns: np.ndarray | None) -> None:
    """Refuse columns that are not one-dimensional and equally long."""
    shapes = {np.shape(column) for column in (axis, *columns) if column is not None}
    if len(shapes) > 1 or axis.ndim != 1:
        raise ValueError(f"Expected 1-D arrays of one length, not shapes {shapes}.")


def as_table(resource: Resource, **columns: np.ndarray | None) -> fits.HDUList:
    """Return columns as a FITS table, with the resource's header and single numbers."""
    from astropy.io import fits

    # FITS has no way to spell ppm, so units are written as astropy prints them.
    table = fits.BinTableHDU.from_columns(
        [
            fits.Column(
                name,
                "J" if values.dtype.kind in "iu" else "D",
                unit=str(getattr(values, "unit", "")),
                array=np.asarray(values),
            )
            for name, values in columns.items()
            if values is not None
        ]
    )
    for field in dataclasses.fields(resource):
        value = getattr(resource, field.name)
        if isinstance(value, u.Quantity) and value.isscalar:
            card = float(value.value), str(value.unit)
            table.header[f"HIERARCH astrosift {field.name}"] = card
        elif isinstance(value, Integral):
            table.header[f"HIERARCH astrosift {field.name}"] = value
    return fits.HDUList([fits.PrimaryHDU(header=resource.header()), table])
