"""Suction grasps on what one camera saw of a heap. Everything is in the view's world, W."""

from collections.abc import Iterator

import numpy as np

from grasp_planner import spatial
from grasp_planner.grasping.candidates import Candidates, first_failures
from grasp_planner.grasping.clearance import sweep
from grasp_planner.grasping.clearance.clutter import Clutter
from grasp_planner.grasping.grasp import Rejection
from grasp_planner.grasping.heap_task import HeapTask
from grasp_planner.grasping.suction.faces import fit_faces
from grasp_planner.grasping.suction.on_surface import cup_candidates, cup_frames
from grasp_planner.grasping.suction.success_model import MODEL, hazards, leak_chances
from grasp_planner.perception.heap import thinned
from grasp_planner.robot.hands.cup import SuctionCup
from grasp_planner.spatial import Array

_SEED_SPACING, _MOST_SEEDS = 0.004, 150  # m apart; those nearest to the plumb line are kept
_MARGIN = 0.011  # m round the lip that are looked at
_PRESS = 0.7  # of the stroke. Too deep only nudges the object, and too shallow does not seal.


class CupSearch:
    def __init__(self, task: HeapTask, cup: SuctionCup) -> None:
        self._task, self._cup = task, cup
        self._boxes = cup.rigid_boxes(np.array([cup.max_opening]))
        near = np.vstack([task.heap.objects[index].seen.points for index in task.among])
        reach = np.abs(self._boxes).max() + task.options.approach_distance
        self._clutter = Clutter(task.heap, task.obstacles, near, reach)

    def batches(self, is_fine: bool) -> Iterator[Candidates]:
        """The cups that seal and hold, on one object after another. It has no finer search."""
        return map(self._on, () if is_fine else self._task.in_order)

    def _on(self, index: int) -> Candidates:
        task, cup = self._task, self._cup
        heap, thing = task.heap, task.heap.objects[index]
        seeds = thinned(thing.seen.points, _SEED_SPACING)
        seeds = seeds[np.argsort(np.linalg.norm((seeds - thing.center_of_mass)[:, :2], axis=1))]
        seeds = np.vstack([seeds[:_MOST_SEEDS], seeds[_MOST_SEEDS :: len(seeds) // _MOST_SEEDS + 1]])
        faces = fit_faces(thing.seen, seeds, cup.radius, _MARGIN)
        depths = np.maximum(_PRESS * cup.stroke, faces.bulges + faces.waves + cup.stroke / 4)
        frames = cup_frames(faces.centers - faces.normals * depths[:, None], -faces.normals, np.eye(3))
        preloads = faces.waves * cup.lip_stiffness / cup.max_force
        lips = faces.centers - faces.normals * faces.bulges[:, None]
        found = cup_candidates(cup, frames, lips, -faces.normals, preloads)
        found.objects[:] = index
        axis = spatial.as_unit(task.options.approach_axis, 3, "approach_axis")
        leaks = leak_chances(heap, faces, preloads)
        failures = first_failures(
            len(seeds),
            (-faces.normals @ axis < np.cos(task.options.approach_angle), Rejection.OUTSIDE_CONE),
            (leaks["edge"] > 0.5, Rejection.NO_SEAL),
            ((leaks["curved"] > 0.5) | (depths > cup.stroke), Rejection.TOO_CURVED),
            (leaks["rough"] > 0.5, Rejection.TOO_ROUGH),
            (~self._is_free(frames), Rejection.HITS_OBSTACLE),
        )
        task.rejected.add_each(failures, frames, index)
        kept = np.array([why is None for why in failures])
        dangers = leaks | hazards(heap, thing, found, self._boxes)
        dangers = {name: values[kept] for name, values in dangers.items()}
        return task.weighed(found.take(kept), dangers, MODEL, can_squeeze=False)

    def _is_free(self, frames: Array) -> np.ndarray:
        """Among points, the stem may end a stroke deep: there lies the noise of the face itself."""
        hands = np.repeat(sweep.fold(self._boxes), len(frames), axis=0)
        side, travel = self._task.options.clearance, self._task.options.approach_distance
        among_points = sweep.room_among_points(
            frames, hands, self._clutter.blocks, side, -self._cup.stroke, travel, 0.0
        )
        among_boxes = sweep.room_among_boxes(
            frames, hands, self._clutter.poses, self._clutter.halves, side, side, travel
        )
        return np.minimum(among_points, among_boxes) >= 0
