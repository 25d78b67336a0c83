"""Where `Row` was."""

from .._data.source_cells import Row

__all__ = ["Row"]
