"""Arms, grippers and presets. Names load on first use, so that a gripper's sizes do not cost Pinocchio."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)  # see __init__.pyi
