"""A parallel jaw, as the search and the ranking see it."""

from collections.abc import Sequence

import numpy as np

from grasp_planner import spatial
from grasp_planner.geometry.repair import Indices
from grasp_planner.grasping.candidates import Candidates, Checked, Fitter
from grasp_planner.grasping.clearance.blocks import Mask
from grasp_planner.grasping.clearance.sweep import moved
from grasp_planner.grasping.grasp import Grasp, HandPose, Rejection
from grasp_planner.grasping.jaw import placing
from grasp_planner.grasping.jaw.pairs import Pairs, closing_axes, find_pairs
from grasp_planner.grasping.jaw.placing import FITS, LEAST_MARGIN, JawPoses
from grasp_planner.grasping.jaw.ranking import TERMS
from grasp_planner.grasping.jaw.workspace import JawWorkspace
from grasp_planner.grasping.rejections import MOST_EXAMPLES, Tally
from grasp_planner.grasping.selection import total
from grasp_planner.grasping.workspace import GraspSpace
from grasp_planner.mechanics import Contact
from grasp_planner.robot.hands.jaw import Gripper
from grasp_planner.spatial import Array

_TURNS = np.radians([0, 30, -30, 60, -60, 90, -90, 135, -135, 180])  # of the hand about a pair of contacts
_BACK_OFFS = (0.0, 0.4)  # of a pad's length: its middle on the contacts, or nearly its tip
_THINNEST = 0.002  # m of an object that lies flat, and is approached from above
_SETTLING = 0.002  # m by which one end of the object may move against the other, and still be held
_NEARLY_BALANCED = 0.004  # m: a pair this near to the plumb line is moved onto it


class JawFitter(Fitter):
    model = "pad"
    space: JawWorkspace

    def __init__(self, space: GraspSpace, hand: Gripper) -> None:
        self.space = JawWorkspace(space, hand)

    def seed_weights(self) -> Array:
        """A pad cannot meet a face that looks along the approach."""
        space = self.space
        return 1.15 - space.has_narrow_cone * (space.blocks.normals @ space.cone_axis) ** 2

    def grow(self, seeds: Indices, rng: np.random.Generator, rejected: Tally) -> Candidates:
        space, gripper = self.space, self.space.gripper
        axes = closing_axes(space.blocks, space.tree, seeds, space.up)
        radius = max(0.3 * min(gripper.pad_size), 1.5 * space.spacing)
        widest = gripper.max_opening - 2 * LEAST_MARGIN
        pairs = find_pairs(space.blocks, seeds, axes, radius, widest, oriented=not space.is_cloud)
        rejected.add(
            Rejection.TOO_WIDE, self._unpaired(seeds, pairs), len(seeds) - len(np.unique(pairs.seeds))
        )
        if space.thickness < _THINNEST and space.has_narrow_cone:
            rejected.add(Rejection.TOO_THIN, np.empty((0, 4, 4)), len(pairs.seeds))
            pairs = Pairs._make(column[:0] for column in pairs)
        frames, widths = placing.approach_frames(space, self._balanced(pairs), rng, rejected)
        found = placing.fit_hand(space, frames, widths, rejected)
        return _as_candidates(self.space, found, total(TERMS, space, found))

    def _unpaired(self, seeds: Indices, pairs: Pairs) -> Array:
        """A few open hands, each with one pad on a seed that has no opposite face."""
        space, lone = self.space, np.delete(seeds, pairs.seeds)[:MOST_EXAMPLES]
        points, normals = space.blocks.points[lone], space.blocks.normals[lone]
        return placing.frames_at(points - normals * space.gripper.max_opening / 2, normals, space.cone_axis)

    def check(self, frames: Array, openings: Array) -> Checked:
        found, rejections = placing.close_at(self.space, frames, openings)
        return Checked(_as_candidates(self.space, found, total(TERMS, self.space, found)), rejections)

    def poses_on(self, contacts: Sequence[Contact]) -> list[HandPose]:
        """The hand is turned about a pair of contacts, from the approach axis outward."""
        ends = np.array([c.position for c in contacts])
        gripper = self.space.gripper
        approach = self.space.cone_axis
        if len(ends) != 2 or (width := float(np.linalg.norm(ends[1] - ends[0]))) < 1e-6:
            return []
        y = (ends[1] - ends[0]) / width
        z = approach - y * (y @ approach)
        z = z / np.linalg.norm(z) if np.linalg.norm(z) > 1e-6 else np.linalg.svd(y[None])[2][1]
        X_OC = spatial.pose(ends.mean(axis=0), np.column_stack([np.cross(y, z), y, z]))
        depths = [float(gripper.pad_advance(width)) + part * gripper.pad_size[1] for part in _BACK_OFFS]
        turned = [X_OC @ spatial.pose(rotation=spatial.rotation_from_rotvec([0, turn, 0])) for turn in _TURNS]
        opening = width + 2 * FITS[0].gap
        return [HandPose(X @ spatial.pose([0, 0, -depth]), opening) for X in turned for depth in depths]

    def misplaced(self, fits: Candidates, frames: Array, friction: Array) -> tuple[Candidates, Mask]:
        """Closing fingers push the object to the middle, and turn it until it is square to them."""
        space, y, seated = self.space, fits.frames[:, :3, 1], frames.copy()
        z = np.cross(frames[:, :3, 0], y)
        z /= np.linalg.norm(z, axis=1, keepdims=True)
        seated[:, :3, :3] = np.stack([np.cross(y, z), y, z], axis=-1)
        seated = moved(seated, 1, np.einsum("ij,ij->i", (fits.frames - frames)[:, :3, 3], y))
        patches = space.close(seated, fits.openings, fits.widths)
        takes_hold = space.is_unblocked(frames, space.hands_at(fits.openings))
        takes_hold &= np.isfinite(patches.width) & placing.grips(space, patches, friction)
        return _as_candidates(
            space, JawPoses(seated, fits.openings, 0 * friction, patches), fits.costs
        ), takes_hold

    def warnings(self, grasps: Sequence[Grasp]) -> list[str]:
        if self.space.is_cloud and grasps and grasps[0].width < 2 * self.space.spacing:
            return ["the best grasp pinches a single layer of points, and assumes that it is a thin wall"]
        return self.space.coarseness(min(self.space.gripper.pad_size))

    def _balanced(self, pairs: Pairs) -> Pairs:
        """The samples are too far apart to find the very place where the weight has no torque."""
        across = np.cross(pairs.axes, self.space.up)
        offsets = np.einsum("ij,ij->i", self.space.load.center_of_mass - pairs.centers, across)
        return pairs._replace(
            centers=pairs.centers + across * (offsets * (abs(offsets) < _NEARLY_BALANCED))[:, None]
        )


def _as_candidates(space: JawWorkspace, found: JawPoses, costs: Array) -> Candidates:
    frames, patches = found.frames, found.patches
    R_GL, flat = frames[:, :3, :3].transpose(0, 2, 1), patches.vertices()
    vertices = flat @ R_GL[:, None] + frames[:, None, None, :3, 3]
    shifts = patches.pressure_shifts(
        flat, (R_GL @ space.up)[:, ::2], _SETTLING / max(space.size, _SETTLING), space.pad
    )
    return Candidates.of(
        frames, patches.width, found.openings, vertices, patches.normals() @ R_GL, radii=shifts, costs=costs
    )
