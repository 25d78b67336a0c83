from .._format_1 import PatternNetwork as PatternNetwork
from ._fold import FoldNetwork as FoldNetwork
from ._fold import FoldSpectrum as FoldSpectrum
from ._scan_classifiers import NumaxNeighbours as NumaxNeighbours
from ._scan_classifiers import ScanNetwork as ScanNetwork
