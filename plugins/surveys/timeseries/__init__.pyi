from ._file import SeriesFile as SeriesFile
from ._file import read_series as read_series
from ._missions import K2 as K2
from ._missions import TESS as TESS
from ._missions import Kepler as Kepler
from ._missions import Kepseismic as Kepseismic
from ._missions import Mast as Mast
