"""The population fit: everyone's parameters at once, with effects as terms of the model.

Names load on first use, so that `summary` can be imported without numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
