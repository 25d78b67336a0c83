from ._clump import NumaxNeighbours as NumaxNeighbours
from ._fold import FoldNetwork as FoldNetwork
from ._fold import FoldSpectrum as FoldSpectrum
from ._format_1 import PatternNetwork as PatternNetwork
from ._scan_network import ScanNetwork as ScanNetwork
