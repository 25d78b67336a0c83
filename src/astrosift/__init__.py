"""Tell what an astronomical source is, from survey images or its oscillations."""

import lazy_loader

# The public names are listed in __init__.pyi and imported on first use, which keeps
# `import astrosift` and `astrosift --help` quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
