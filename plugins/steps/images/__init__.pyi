from ._colour import ColourComposite as ColourComposite
from ._colour import Plain as Plain
from ._framing import Crop as Crop
from ._framing import Resize as Resize
