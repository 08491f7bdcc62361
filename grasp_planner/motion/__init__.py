"""Moving an arm. Names load on first use, so that the watchdog runs without the solver's libraries."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)  # see __init__.pyi
