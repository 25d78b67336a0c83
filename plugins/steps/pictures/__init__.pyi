from ._augmentations import Reorient as Reorient
from ._augmentations import Restretch as Restretch
from ._augmentations import Substitute as Substitute
from ._plates import Plates as Plates
from ._rings import Rings as Rings
from ._screen import RequireDSS2 as RequireDSS2
