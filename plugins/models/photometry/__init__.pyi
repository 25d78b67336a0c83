from ._gaia import GaiaClassifier as GaiaClassifier
from ._infrared import InfraredClassifier as InfraredClassifier
from ._tiered import TieredClassifier as TieredClassifier
