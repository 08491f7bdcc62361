"""Grasps from a shape: candidates, their filtering with reasons, and their ranking. See docs/grasping.md."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)  # see __init__.pyi
