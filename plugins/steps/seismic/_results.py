"""What the steps leave in ``result(Oscillations)``, and the relations behind it."""

from astrosift.seismology import CentralModes as CentralModes
from astrosift.seismology import Envelope as Envelope
from astrosift.seismology import Oscillations as Oscillations
from astrosift.seismology import Pattern as Pattern
from astrosift.seismology import typical_dnu as typical_dnu
from astrosift.seismology import typical_epsilon as typical_epsilon
from astrosift.seismology import typical_height as typical_height
from astrosift.seismology import typical_width as typical_width
