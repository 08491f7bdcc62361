"""From one depth frame to its support, containers and objects, and what is unseen. See docs/perception.md."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)  # see __init__.pyi
