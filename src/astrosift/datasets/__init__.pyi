from ._giant import SimulatedGiant as SimulatedGiant
from ._nebulae import add_nebula as add_nebula
from ._nebulae import add_stars as add_stars
from ._nebulae import make_nebula_field as make_nebula_field
from ._nebulae import make_nebula_image as make_nebula_image
from ._nebulae import make_nebula_picture as make_nebula_picture
from ._variables import NON_GIANTS as NON_GIANTS
from ._variables import simulate_non_giant as simulate_non_giant
