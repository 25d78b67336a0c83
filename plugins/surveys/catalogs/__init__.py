"""Surveys that give a source's row in a catalogue."""

import lazy_loader

from astrosift import Column, hookimpl

from ._fields import ALLWISE, GAIA, MSX_BANDS, TWO_MASS

# Without __dir__, so that looking for hooks imports none of them.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


@hookimpl
def astrosift_columns() -> dict[str, Column]:
    """Declare the catalogues' columns, under the archives' names and VizieR's."""
    error = Column("error of the position", unit="arcsec", missing=Column.NINES)
    return GAIA | TWO_MASS | ALLWISE | MSX_BANDS | {"position_err": error}
