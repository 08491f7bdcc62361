"""Parallel-jaw grasps on all of a heap at once. Everything is in the view's world, W."""

from collections.abc import Iterator, Sequence

import numpy as np

from grasp_planner import spatial
from grasp_planner.geometry.repair import Indices
from grasp_planner.grasping.candidates import Candidates
from grasp_planner.grasping.clearance import sweep
from grasp_planner.grasping.clearance.blocks import Blocks
from grasp_planner.grasping.clearance.clutter import SPACING, Clutter
from grasp_planner.grasping.grasp import Rejection
from grasp_planner.grasping.heap_task import HeapTask
from grasp_planner.grasping.jaw import depth_map
from grasp_planner.grasping.jaw.depth_map import CELL, INSERTION, IS_ONE, MIDDLE, TIP, TURNS, WIDTH
from grasp_planner.grasping.jaw.pads import Pad, Patches, close_pads
from grasp_planner.grasping.jaw.success_model import MODEL, hazards
from grasp_planner.perception import Heap
from grasp_planner.perception.heap import thinned
from grasp_planner.robot.hands.jaw import Gripper
from grasp_planner.spatial import Array

_SLANTS = (0.0, 0.3, 0.6, 0.9, 1.25, 1.57, 2.3, np.pi)  # rad from the cone's axis, of each ring of approaches
_FINE_SLANTS = (0.15, 0.3, 0.45, 0.6, 0.75, 0.9, 1.1)
_HEADINGS = 8  # on a ring, and twice as many on a fine one
_SEED_SPACING = 0.013  # m
_SLANTED_SEEDS = 150  # for each slanted approach, since its neighbours on the ring take the others
_FITTED = 0.3  # proposals that are checked on each ring, for each of `search_points`
_GAPS = (0.012, 0.007, 0.004)  # m between each open pad and the object, roomiest first
_LEAST_GAP = 0.002  # m
_DEPTH_FOR_GAP = 0.003  # m of insertion that a roomier opening may cost
_CALIBRATION = 0.004  # m by which a hand may arrive to one side
_SLOPE_STEP = 0.008  # m over which a slope is measured; a view is too noisy for less
_MOST_BACK_OFF = 0.025  # m
_SHIFTS = np.array(
    [spatial.pose(_SLOPE_STEP * np.array(way)) for way in ((0, 0, 0), (-1, 0, 0), (1, 0, 0), (0, 0, 1))]
)
_REACHES = 2 * _SLOPE_STEP * np.array([0, 1, 1, 1])


class JawSearch:
    def __init__(self, task: HeapTask, gripper: Gripper) -> None:
        heap, options, among = task.heap, task.options, task.among
        self._task, self._heap, self._gripper, self._options = task, heap, gripper, options
        boxes = gripper.boxes(gripper.max_opening)
        palm, self._tip = boxes[np.ptp(boxes, axis=1).prod(axis=1).argmax()], float(boxes[:, 1, 2].max())
        finger = boxes[boxes[:, 1, 2] > self._tip - gripper.pad_size[1] / 2]
        thickness = np.abs(finger[..., 1]).max() - gripper.max_opening / 2
        sizes = gripper.max_opening, finger[:, 1, 0].max(), thickness, gripper.pad_size[1], *palm[1, :2]
        self._outline = depth_map.Outline._make(map(float, (*sizes, self._tip - palm[1, 2])))
        self._span = float(np.abs(boxes[..., :2]).max()) + gripper.max_opening / 4
        self._behind = self._tip - float(boxes[:, 0, 2].min()) + options.approach_distance

        seeds = [thinned(heap.objects[index].seen.points, _SEED_SPACING) for index in among]
        self._seeds, self._seed_labels = np.vstack(seeds), np.repeat(among, [len(rows) for rows in seeds])
        self._clutter = Clutter(heap, task.obstacles, self._seeds, np.hypot(self._span, self._behind))

    def batches(self, is_fine: bool) -> Iterator[Candidates]:
        """The hands that fit and hold, on all objects at once, for ever more slanted approaches.

        The fine rings take four times as long, and find the narrow ways in beside a wall.
        """
        rng, widest = np.random.default_rng(self._options.seed), self._options.approach_angle
        R_WA = _cone_frame(self._options.approach_axis, self._heap)
        for angle in _FINE_SLANTS if is_fine else _SLANTS:
            count = _HEADINGS * (1 + is_fine) if 0 < angle < np.pi else 1
            slant = spatial.rotation_from_rotvec([min(angle, widest), 0, 0])
            turns = (spatial.rotation_from_rotvec([0, 0, 2 * np.pi * k / count]) for k in range(count))
            step = 1 if count == 1 else min(1 + len(self._seeds) // _SLANTED_SEEDS, count // 2)
            parts = [
                self._propose(R_WA @ turn @ slant, slice(k % step, None, step))
                for k, turn in enumerate(turns)
            ]
            frames, objects, widths, merits = map(np.concatenate, zip(*parts, strict=True))
            merits += self._task.welcome[objects] + rng.normal(0, 0.1, len(merits))
            rows = _spread(merits, objects)[: round(_FITTED * self._options.search_points)]
            yield self._fit(frames[rows], objects[rows], widths[rows])
            if angle >= widest:
                return

    def _propose(self, R_WD: Array, chosen: slice) -> tuple[Array, Indices, Array, Array]:
        """Frames, their objects, their widths, and a rough merit."""
        seeds, labels = self._seeds[chosen] @ R_WD, self._seed_labels[chosen]
        corner = np.r_[seeds[:, :2].min(axis=0) - self._span, 0]
        X_WD, seeds = spatial.pose(R_WD @ corner, R_WD), seeds - corner
        shape = ((seeds[:, :2].max(axis=0) + self._span) / CELL).astype(int) + 1
        depths, owners = np.full(shape, np.inf), np.full(shape, -1)
        X_BD, nearest = np.linalg.inv(self._clutter.poses) @ X_WD, seeds[:, 2].min() - self._behind
        depth_map.draw(
            self._clutter.points @ R_WD - corner,
            self._clutter.labels,
            X_BD,
            self._clutter.halves,
            nearest,
            depths,
            owners,
        )
        found = depth_map.spans(depths, owners, seeds, labels, self._outline)
        widths = found[..., WIDTH]
        is_spanned, is_free = (np.isfinite(found[..., k]).any(axis=(1, 2)) for k in (WIDTH, INSERTION))
        at_seeds = np.tile(X_WD, (len(seeds), 1, 1))
        at_seeds[:, :3, 3] = spatial.transform_points(X_WD, seeds)
        self._count(labels, at_seeds, ~is_spanned, Rejection.TOO_WIDE)
        self._count(labels, at_seeds, is_spanned & ~is_free, Rejection.HITS_OBSTACLE)

        squarest = np.fmin.reduce([np.roll(widths, step, axis=1) for step in (-2, -1, 0, 1, 2)])
        seed, turn, _ = at = np.nonzero(np.isfinite(found[..., INSERTION]))
        rows, angles, objects = found[at], np.pi * turn / TURNS, labels[seed]
        y = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
        p_DG = seeds[seed] + rows[:, [MIDDLE]] * y
        p_DG[:, 2] = rows[:, TIP] - self._tip - self._gripper.pad_advance(rows[:, WIDTH])
        frames = np.tile(spatial.pose(rotation=R_WD), (len(rows), 1, 1))
        frames[:, :3, 0], frames[:, :3, 1] = np.cross(y, [0, 0, 1]) @ R_WD.T, y @ R_WD.T
        frames[:, :3, 3] = spatial.transform_points(X_WD, p_DG)
        merits = (
            np.minimum(rows[:, INSERTION] / 0.012, 1)
            + rows[:, IS_ONE]
            + np.minimum(rows[:, WIDTH] / 0.024, 1)
            - 50 * (rows[:, WIDTH] - squarest[at])
            - 12 * np.linalg.norm((frames[:, :3, 3] - self._heap.centers[objects])[:, :2], axis=1)
        )
        order = np.argsort(-merits)
        keys = np.column_stack([(p_DG[:, :2] / (3 * CELL)).astype(int), turn]) @ [10**6, 100, 1]
        kept = order[np.unique(keys[order], return_index=True)[1]]
        return frames[kept], objects[kept], rows[kept, WIDTH], merits[kept]

    def _fit(self, frames: Array, objects: Indices, widths: Array) -> Candidates:
        """Centre each hand on what its pads meet, then open it and push it in as far as there is room."""
        widest, clearance = self._gripper.max_opening, self._options.clearance
        met = self._close(frames, widths + 4 * CELL, widths)
        widths = np.where(np.isnan(met.width), widths, met.width)
        frames[:, :3, 3] += frames[:, :3, 1] * np.nan_to_num(met.y.mean(axis=1))[:, None]
        rooms, openings = np.full(len(frames), -np.inf), np.zeros(len(frames))
        for gap in _GAPS:
            rows = np.flatnonzero(rooms < -_DEPTH_FOR_GAP)
            opening = np.minimum(widths[rows] + 2 * gap, widest)
            room = self._rooms(frames[rows], opening, clearance)
            is_better = room > rooms[rows] + _DEPTH_FOR_GAP
            rooms[rows[is_better]], openings[rows[is_better]] = room[is_better], opening[is_better]
        frames[:, :3, 3] += frames[:, :3, 2] * (rooms - 1e-9)[:, None]
        is_narrow, is_free = widths <= widest - 2 * _LEAST_GAP, rooms > -_MOST_BACK_OFF
        self._count(objects, frames, ~is_narrow, Rejection.TOO_WIDE)
        self._count(objects, frames, is_narrow & ~is_free, Rejection.HITS_OBSTACLE)
        rows = np.flatnonzero(is_narrow & is_free)
        return self._closed(frames[rows], objects[rows], openings[rows], widths[rows])

    def _closed(self, frames: Array, objects: Indices, openings: Array, widths: Array) -> Candidates:
        """What free hands meet as they close to about `widths`, and whether that holds."""
        patches = self._close(frames, openings, widths)
        own = np.empty((len(frames), 4, 2))  # where the pads stop on it: here, to each side, and deeper
        for index in np.unique(objects):
            rows, blocks = objects == index, self._clutter.blocks_of(index)
            shifted, reach = (frames[rows, None] @ _SHIFTS).reshape(-1, 4, 4), openings[rows, None] + _REACHES
            own[rows] = self._close(shifted, reach.ravel(), widths[rows].repeat(4), blocks).y.reshape(
                -1, 4, 2
            )
        rises = np.nan_to_num((own[:, 1:] - own[:, :1]) * [-1, 1] / _SLOPE_STEP).clip(0)
        patches = patches._replace(slope=np.stack([rises[:, 1] - rises[:, 0], rises[:, 2]], axis=-1))
        is_one = (np.abs(own[:, 0] - patches.y) < CELL).all(axis=1)
        touches = np.isfinite(own[:, 0]).all(axis=1)
        grips = (np.linalg.norm(patches.slope, axis=-1) <= self._task.forces.friction).all(axis=1)
        self._count(objects, frames, ~touches, Rejection.HITS_OBSTACLE)
        self._count(objects, frames, touches & ~grips, Rejection.SLIPS)
        kept = touches & grips
        frames, openings, patches = frames[kept], openings[kept], patches.take(kept)
        R_GW = frames[:, :3, :3].transpose(0, 2, 1)
        vertices = patches.vertices() @ R_GW[:, None] + frames[:, None, None, :3, 3]
        found = Candidates.of(
            frames, patches.width, openings, vertices, patches.normals() @ R_GW, objects=objects[kept]
        )
        shortfall = -self._rooms(frames, openings, self._options.clearance + _CALIBRATION)
        dangers = hazards(self._heap, self._gripper, found, patches, is_one[kept], shortfall)
        return self._task.weighed(found, dangers, MODEL, can_squeeze=True)

    def _rooms(self, frames: Array, openings: Array, side: float) -> Array:
        """As in `sweep`. Boxes must also be clear of fingers that close fully, as they do after a miss."""
        if not len(frames):
            return np.empty(0)
        folded = sweep.fold(self._gripper.boxes(np.r_[0, openings, np.inf]))
        hands, closed = folded[1:-1], folded[:1]
        ahead, travel = self._options.clearance, self._options.approach_distance
        return np.minimum(
            sweep.room_among_points(
                frames, hands, self._clutter.blocks, side, ahead, travel, -_MOST_BACK_OFF
            ),
            sweep.room_among_boxes(
                frames,
                sweep.enclosing(hands, closed),
                self._clutter.poses,
                self._clutter.halves,
                side,
                ahead,
                travel,
            ),
        )

    def _close(self, frames: Array, openings: Array, widths: Array, blocks: Blocks | None = None) -> Patches:
        compliance = 3 * self._options.pad_compliance  # and the sensor's noise
        pad = Pad(self._gripper.pad_size[0] / 2, self._gripper.pad_size[1] / 2, compliance)
        return close_pads(
            frames, openings, self._gripper.pad_advance(widths), pad, blocks or self._clutter.blocks, SPACING
        )

    def _count(self, objects: Indices, frames: Array, fails: np.ndarray, reason: Rejection) -> None:
        self._task.rejected.add(reason, frames[fails], on=objects[fails])


def _cone_frame(axis: Sequence[float], heap: Heap) -> Array:
    """Its z is the cone's axis. Its x lies along a container's wall, beside which only one turn may fit."""
    z = spatial.as_unit(axis, 3, "approach_axis")
    along = heap.containers[0].X_WB[:3, :2].T if heap.containers else np.eye(3)[:2]
    y = max(np.cross(z, along), key=lambda v: round(float(np.linalg.norm(v)), 2))
    y /= np.linalg.norm(y)
    return np.column_stack([np.cross(y, z), y, z])


def _spread(merits: Array, objects: Indices) -> Indices:
    """Best first, but an object's later proposals count for less, so that each object has some."""
    order = np.lexsort((-merits, objects))
    rank = np.arange(len(order)) - np.searchsorted(objects[order], objects[order])
    return order[np.argsort(0.25 * np.log1p(rank) - merits[order], kind="stable")]
