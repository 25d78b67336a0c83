from ._augment import PerturbMeasurements as PerturbMeasurements
from ._augment import ShortenSeries as ShortenSeries
from ._fold import FoldSpectrum as FoldSpectrum
from ._fold_network import FoldNetwork as FoldNetwork
from ._pattern import ModePattern as ModePattern
from ._pattern_network import PatternNetwork as PatternNetwork
