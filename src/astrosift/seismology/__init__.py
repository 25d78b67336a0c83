"""The seismology of red giants: from a light curve to modes, a mass and an age."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
