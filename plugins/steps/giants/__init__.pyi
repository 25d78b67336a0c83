from ._augment import PerturbMeasurements as PerturbMeasurements
from ._augment import ShortenSeries as ShortenSeries
from ._fold import FoldSpectrum as FoldSpectrum
from ._observe import ObserveAgain as ObserveAgain
from ._pattern import ModePattern as ModePattern
from ._scan import ModeScan as ModeScan
