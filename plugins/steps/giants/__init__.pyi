from ...models._format_1 import ModePattern as ModePattern
from ...models._format_1 import PerturbMeasurements as PerturbMeasurements
from ...models._format_1 import ShortenSeries as ShortenSeries
from ...models.giants._fold import FoldSpectrum as FoldSpectrum
from ...models.giants._scan_steps import ModeScan as ModeScan
from ...models.giants._scan_steps import ObserveAgain as ObserveAgain
