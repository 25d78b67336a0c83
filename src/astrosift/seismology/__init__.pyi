from .diagrams import plot_epsilon_dnu as plot_epsilon_dnu
from .diagrams import plot_radius_teff as plot_radius_teff
from .diagrams import plot_spacing_dnu as plot_spacing_dnu
from .stellar import StellarParameters as StellarParameters
from .stellar import stellar_parameters as stellar_parameters
