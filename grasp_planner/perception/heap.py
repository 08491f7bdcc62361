"""The objects of a view, and all that is round them. Everything is in the view's world, whose z is up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from grasp_planner import spatial
from grasp_planner.geometry import Obstacle, PointCloud, Tabletop
from grasp_planner.geometry.cloud import voxels
from grasp_planner.geometry.footprint import bounding_rectangle
from grasp_planner.geometry.surface import solid_hull
from grasp_planner.perception.completion import Patch
from grasp_planner.perception.containers import Container
from grasp_planner.perception.support import Plane
from grasp_planner.perception.view import Space, View
from grasp_planner.spatial import Array

_OBSTACLE_SPACING = 0.005  # m
_SMALL = 0.03  # m of an object's size
_BRUSH = 0.015  # m to the side, within which a lift may push a loose thing away
_HULL_POINTS, _GOLDEN = 300, (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class SeenObject:
    seen: Patch
    estimated: Patch
    covered: float = 0.0
    """From 0 to 1: how much of its outline lies under other objects."""
    in_container: bool = False
    mass: float | None = None
    """kg, where it is known."""
    p_WM: Array | None = None
    """Its centre of mass, where that is known."""

    @cached_property
    def surface(self) -> Patch:
        """Its seen side and its estimated far side."""
        return Patch.join(self.seen, self.estimated)

    @cached_property
    def shape(self) -> PointCloud:
        return PointCloud(*self.surface)

    @property
    def center_of_mass(self) -> Array:
        """That of its convex hull, unless it is known."""
        return self._solid[0] if self.p_WM is None else self.p_WM

    @property
    def volume(self) -> float:
        """That of its convex hull, in m³."""
        return self._solid[1]

    @cached_property
    def top(self) -> float:
        return float(self.seen.points[:, 2].max())

    @cached_property
    def outline(self) -> Array:
        """Enough of its points to keep clear of it."""
        return thinned(self.surface.points)

    @property
    def box(self) -> tuple[Array, Array]:
        """The pose and the size of the least upright box round it."""
        box, (low, high) = bounding_rectangle(self.outline[:, :2]), self.shape.bounds[:, 2]
        return spatial.pose([0, 0, (low + high) / 2]) @ box.pose, np.r_[box.size, high - low]

    def in_frame(self, X_FW: Array) -> tuple[PointCloud, Array]:
        """Its shape and its centre of mass, in another frame F."""
        points, normals = self.surface
        shape = PointCloud(spatial.transform_points(X_FW, points), normals @ X_FW[:3, :3].T)
        return shape, spatial.transform_points(X_FW, self.center_of_mass)

    @cached_property
    def _solid(self) -> tuple[Array, float]:
        points = self.surface.points  # in rows, with which an even stride could fall in step
        return solid_hull(points[(np.arange(_HULL_POINTS) * _GOLDEN % 1 * len(points)).astype(int)])


@dataclass(frozen=True, eq=False)
class Heap:
    objects: list[SeenObject]
    """Largest first."""
    slabs: Sequence[Obstacle] = ()
    """The support, and the floor and walls of each container."""
    rest: Array = field(default_factory=lambda: np.empty((0, 3)))
    """All other points that were seen, and those likely below their outlines."""
    view: View | None = None
    """None when the objects are known from all round."""
    support: Plane | None = None
    containers: Sequence[Container] = ()
    doubtful: Sequence[Array] = ()
    """The centre of each thing on a container's floor that is too low to tell from a swell of that floor."""

    @classmethod
    def of_clouds(
        cls, clouds: Sequence[PointCloud], around: Sequence[Obstacle], masses: Sequence[float | None] = ()
    ) -> "Heap":
        """From objects that are known from all round, such as those of a merged cloud."""
        patches = [Patch(*cloud.sample(_OBSTACLE_SPACING / 2)[:2]) for cloud in clouds]
        objects = [
            SeenObject(patch, patch.take(np.arange(0)), _covered(patch, patches), mass=mass)
            for patch, mass in zip(patches, masses or [None] * len(patches), strict=True)
        ]
        return cls(objects, around)

    @classmethod
    def of_tabletop(cls, scene: Tabletop, X_WF: Array) -> "Heap":
        """F is the frame of the merged cloud."""
        clouds = [PointCloud(spatial.transform_points(X_WF, cloud.points)) for cloud in scene.objects]
        return cls.of_clouds(clouds, scene.surroundings(X_WF))

    @cached_property
    def centers(self) -> Array:
        """Each object's centre of mass."""
        return np.array([thing.center_of_mass for thing in self.objects]).reshape(-1, 3)

    @cached_property
    def top(self) -> float:
        """The height of its highest object."""
        return max((thing.top for thing in self.objects), default=-np.inf)

    @property
    def ceiling(self) -> float:
        """The height above which a hole in the depth hides nothing. With no support, holes were cut out."""
        return self.top if self.support else -np.inf

    @property
    def hidden_share(self) -> float:
        """Of its containers' floors, where a small object would be out of sight."""
        if not (self.view and self.containers):
            return 0.0
        unit, spaces = np.mgrid[-0.5:0.5:30j, -0.5:0.5:30j].reshape(2, -1).T, []
        for each in self.containers:
            p_B = np.column_stack([unit * each.size[:2], np.full(len(unit), _SMALL)])
            p_W = spatial.transform_points(each.X_WB, p_B)
            spaces += self.view.classify(p_W[each.locate(p_W)[0] > _SMALL / 2]).tolist()
        return spaces.count(Space.UNSEEN) / max(len(spaces), 1)

    @property
    def why_empty(self) -> str:
        shown = "a container" if self.containers else "a support" if self.support else "no level support"
        return f"the view shows {shown}, and no object"

    def only(self, is_object: Callable[[SeenObject], bool]) -> "Heap":
        """The other objects become part of the `rest`."""
        objects = list(filter(is_object, self.objects))
        others = [thing.outline for thing in self.objects if thing not in objects]
        return replace(self, objects=objects, rest=np.vstack([self.rest, *others]))

    def with_center_of_mass(self, index: int, p_WM: Array) -> "Heap":
        objects = [replace(each, p_WM=p_WM) if i == index else each for i, each in enumerate(self.objects)]
        return replace(self, objects=objects)

    def obstacles(self, but: int | None = None, objects: bool = True) -> list[Obstacle]:
        """All that was seen, except the object of that index, or without any of the `objects`."""
        others = [thing.outline for index, thing in enumerate(self.objects) if objects and index != but]
        points = np.vstack([self.rest, *others])
        return [*self.slabs, *([Obstacle("points", PointCloud(points))] if len(points) else [])]

    def obstacles_to_lifting(self, index: int, hand: Array) -> list[Obstacle]:
        """`obstacles`, less the loose things that this object, or those points of a hand, may brush past.

        In a heap, estimated sides overlap and neighbours touch, so no lift would be free of them.
        """
        column = KDTree(np.vstack([self.objects[index].outline, hand])[:, :2])
        is_loose = np.zeros(len(self.rest), bool)
        for container in self.containers:
            insets, heights = container.locate(self.rest)
            is_loose |= (insets > _BRUSH) & (heights < container.size[2])
        others = [thing.outline for other, thing in enumerate(self.objects) if other != index]
        loose = np.vstack([self.rest[is_loose], *others])
        is_apart = np.isinf(column.query(loose[:, :2], distance_upper_bound=_BRUSH)[0])
        return replace(self, rest=np.vstack([self.rest[~is_loose], loose[is_apart]])).obstacles(objects=False)


def thinned(points: Array, spacing: float = _OBSTACLE_SPACING) -> Array:
    return points[voxels(points, spacing)[0]] if len(points) else points


def _covered(patch: Patch, everything: Sequence[Patch]) -> float:
    """The share of its footprint in which something else is higher."""
    points = np.vstack([patch.points, *(other.points for other in everything if other is not patch)])
    cells = voxels(points * [1, 1, 0], _OBSTACLE_SPACING)[1]
    own, others = np.full((2, cells.max() + 1), -np.inf)
    np.maximum.at(own, cells[: len(patch.points)], patch.points[:, 2])
    np.maximum.at(others, cells[len(patch.points) :], points[len(patch.points) :, 2])
    return float((others > own)[np.isfinite(own)].mean())
