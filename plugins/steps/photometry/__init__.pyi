from ._colours import AkrasRules as AkrasRules
from ._colours import Colours as Colours
from ._colours import Magnitudes as Magnitudes
