from ._backbones import BACKBONES as BACKBONES
from ._backbones import Backbone as Backbone
from ._backbones import KerasApplication as KerasApplication
from ._ring_network import RingNetwork as RingNetwork
from ._transfer import TransferClassifier as TransferClassifier
