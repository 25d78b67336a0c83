from ...models.giants._fold import FoldSpectrum as FoldSpectrum
from ...models.giants._format_1 import ModePattern as ModePattern
from ...models.giants._format_1 import PerturbMeasurements as PerturbMeasurements
from ...models.giants._format_1 import ShortenSeries as ShortenSeries
from ...models.giants._observe import ObserveAgain as ObserveAgain
from ...models.giants._scan import ModeScan as ModeScan
