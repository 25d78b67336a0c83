from ._background import RemoveBackground as RemoveBackground
from ._light_curve import CleanLightCurve as CleanLightCurve
from ._measure import MeasureOscillations as MeasureOscillations
from ._power import PowerSpectrum as PowerSpectrum
from ._summary import plot_summary as plot_summary
