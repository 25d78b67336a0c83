from ._file import SeriesFile as SeriesFile
from ._file import read_series as read_series
from ._mast import K2 as K2
from ._mast import TESS as TESS
from ._mast import Kepler as Kepler
from ._mast import Kepseismic as Kepseismic
from ._mast import Mast as Mast
