from ._known import KnownNebulae as KnownNebulae
from ._nebulae import NebulaSearch as NebulaSearch
from ._nebulae import plot_bands as plot_bands
