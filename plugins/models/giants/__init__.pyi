from ._clump import NumaxNeighbours as NumaxNeighbours
from ._fold_network import FoldNetwork as FoldNetwork
from ._inputs import FoldSpectrum as FoldSpectrum
from ._inputs import ModePattern as ModePattern
from ._inputs import PerturbMeasurements as PerturbMeasurements
from ._inputs import ShortenSeries as ShortenSeries
from ._pattern_network import PatternNetwork as PatternNetwork
from ._scan_network import ScanNetwork as ScanNetwork
