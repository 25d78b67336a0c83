"""The science of images: sky, stars and matched bands; finding and measuring nebulae."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
