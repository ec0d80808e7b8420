"""Power, reliability and the choice of a design, before any data.

Names load on first use, so that `question` can be imported without numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
