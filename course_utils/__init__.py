"""The course's few seams: where the model and the services come from, and how results are drawn.

`__init__.pyi` lists the names. Each is imported on first use, so a lesson pays only for what it needs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
