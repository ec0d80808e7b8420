"""The models: likelihood, fitting, comparison and simulation.

Names load on first use, so that `rlwm.models.catalog` can be imported without numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
