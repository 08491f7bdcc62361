from .containers import Container
from .heap import Heap, SeenObject
from .masks import RobotFilter, pixels_at, pixels_in
from .options import HeapOptions
from .scene_split import perceive
from .support import leveled
from .view import Space, View

__all__ = [
    "Container",
    "Heap",
    "HeapOptions",
    "RobotFilter",
    "SeenObject",
    "Space",
    "View",
    "leveled",
    "perceive",
    "pixels_at",
    "pixels_in",
]
