"""A suction cup, as the search and the ranking see it."""

from collections.abc import Sequence

import numpy as np

from grasp_planner import spatial
from grasp_planner.geometry.repair import Indices
from grasp_planner.grasping.candidates import Candidates, Checked, Fitter, first_failures
from grasp_planner.grasping.clearance import sweep
from grasp_planner.grasping.clearance.blocks import Mask
from grasp_planner.grasping.grasp import Grasp, HandPose, Rejection
from grasp_planner.grasping.rejections import Tally
from grasp_planner.grasping.selection import Term, total
from grasp_planner.grasping.suction.seal import Seals, find_seals
from grasp_planner.grasping.workspace import GraspSpace
from grasp_planner.mechanics import Contact
from grasp_planner.robot.hands.cup import SuctionCup
from grasp_planner.spatial import Array

_PRESS = 1 / 2  # of the stroke: it allows the same error in depth either way
_LEAST_PRESS = 1 / 16  # of the stroke, on a face that leaves no more
_EDGE_MARGINS = (0.002, 0.005)  # m round the lip
_NEARLY_BALANCED = 0.006  # m: a seed this near to the plumb line is moved onto it
_NEAR_NORMALS = 12  # samples that smooth a seed's normal


def _near_edge(space: GraspSpace, cup: SuctionCup, frames: Array) -> Array:
    """An error in the pose would put the lip over an edge. It counts the margins lacked."""
    wider = [find_seals(space, cup, frames, margin) for margin in _EDGE_MARGINS]
    return np.sum([seals.is_overhanging | seals.is_rough for seals in wider], axis=0)


TERMS = {"near_edge": Term(0.4, _near_edge)}


class CupFitter(Fitter):
    model = "suction"

    def __init__(self, space: GraspSpace, hand: SuctionCup) -> None:
        self.space, self._cup = space, hand
        space.hands[:, -1, 4] -= _PRESS * hand.stroke  # the lip ends at the surface, and not inside it

    def seed_weights(self) -> Array:
        """Faces that look up the approach cone."""
        space = self.space
        cosines = -space.blocks.normals @ space.cone_axis
        return np.where(cosines >= np.cos(space.options.approach_angle), 1.5 + cosines, 0.02)

    def grow(self, seeds: Indices, rng: np.random.Generator, rejected: Tally) -> Candidates:
        space = self.space
        seeds = np.r_[self._top_of_plumb_line(), seeds[1:]] if len(seeds) else seeds
        points = space.blocks.points[seeds]
        near = space.tree.query(points, k=range(1, min(_NEAR_NORMALS, space.tree.n) + 1))[1]
        around = space.blocks.normals[near]
        agreement = np.einsum("nkj,nj->nk", around, space.blocks.normals[seeds])
        axes = -np.einsum("nk,nkj->nj", np.maximum(agreement, 1e-3), around)
        axes /= np.maximum(np.linalg.norm(axes, axis=1, keepdims=True), 1e-9)
        frames = self._frames(self._balanced(points, axes), axes)
        for _ in range(2):  # square to the lip's plane, which on a bumpy face is not the seed's
            seals = find_seals(space, self._cup, frames)
            axes = np.einsum("nij,nj->ni", frames[:, :3, :3], seals.normals())
            frames = self._frames(frames[:, :3, 3] + frames[:, :3, 2] * seals.center[:, None], axes)
        is_inside = frames[:, :3, 2] @ space.cone_axis >= np.cos(space.options.approach_angle) - 1e-9
        rejected.add(Rejection.OUTSIDE_CONE, frames[~is_inside])
        fits, rejections = self._pressed(frames[is_inside])
        rejected.add_each(rejections, fits.frames)
        return fits.take(np.array([why is None for why in rejections], bool))

    def check(self, frames: Array, openings: Array) -> Checked:
        """The cup is moved along its approach, by up to two strokes, until its lip is pressed on."""
        return self._pressed(frames)

    def poses_on(self, contacts: Sequence[Contact]) -> list[HandPose]:
        return [
            HandPose(self._frames(c.position[None], c.normal[None])[0])
            for c in contacts
            if len(contacts) == 1
        ]

    def misplaced(self, fits: Candidates, frames: Array, friction: Array) -> tuple[Candidates, Mask]:
        seals = find_seals(self.space, self._cup, frames)
        is_unblocked = self.space.is_unblocked(frames, self._rigid(len(frames)))
        return self._as_candidates(frames, seals), seals.is_tight & (seals.farthest <= 0) & is_unblocked

    def warnings(self, grasps: Sequence[Grasp]) -> list[str]:
        return self.space.coarseness(2 * self._cup.radius)

    def _pressed(self, frames: Array) -> Checked:
        space, stroke = self.space, self._cup.stroke
        seals = find_seals(space, self._cup, frames)
        travel = stroke - (seals.farthest - seals.nearest)
        advance = seals.farthest + _PRESS * travel
        fits = self._as_candidates(frames, seals)._replace(frames=sweep.moved(frames, 2, advance))
        is_clear, is_free, rows = np.ones((3, len(frames)), bool)
        rows &= seals.is_tight
        sealed = fits.take(rows)
        is_clear[rows] = space.room_from_obstacles(sealed.frames, sealed.openings, sealed.widths) >= -1e-9
        is_free[rows] = self._is_free(sealed.frames) & (travel[rows] >= 2 * _LEAST_PRESS * stroke)
        fits.costs[rows] = total(TERMS, space, self._cup, sealed.frames)
        failures = (
            (seals.is_in_air, Rejection.NO_CONTACT),
            (seals.is_overhanging, Rejection.NO_SEAL),
            (seals.is_curved, Rejection.TOO_CURVED),
            (seals.is_rough, Rejection.TOO_ROUGH),
            (~is_clear, Rejection.HITS_OBSTACLE),
            (~is_free, Rejection.HITS_OBJECT),
        )
        return Checked(fits, first_failures(len(frames), *failures))

    def _is_free(self, frames: Array) -> Mask:
        return (
            sweep.room_among_points(frames, self._rigid(len(frames)), self.space.blocks, 0, 0, np.inf, 0) >= 0
        )

    def _rigid(self, count: int) -> Array:
        """The boxes but for the lip's, which is meant to touch."""
        return np.repeat(self.space.hands[:1, :-1], count, axis=0)

    def _as_candidates(self, frames: Array, seals: Seals) -> Candidates:
        centers = frames[:, :3, 3] + frames[:, :3, 2] * seals.center[:, None]
        normals = np.einsum("nij,nj->ni", frames[:, :3, :3], seals.normals())
        return cup_candidates(self._cup, frames, centers, normals, seals.preload)

    def _top_of_plumb_line(self) -> int:
        """The best seed on most objects, which chance may miss."""
        arms, up = self.space.blocks.points - self.space.load.center_of_mass, self.space.up
        off_plumb = np.linalg.norm(np.cross(arms, up), axis=1)
        return int(np.argmax(np.where(off_plumb < _NEARLY_BALANCED / 2, arms @ up, -1 - off_plumb)))

    def _balanced(self, points: Array, axes: Array) -> Array:
        """The samples are too far apart to find the very place where the weight does not peel the cup."""
        up, arms = self.space.up, self.space.load.center_of_mass - points
        rises = np.einsum("ij,ij->i", arms, axes) / np.minimum(axes @ up, -1e-3)
        moves = arms - rises[:, None] * up
        return points + moves * (np.linalg.norm(moves, axis=1, keepdims=True) < _NEARLY_BALANCED)

    def _frames(self, origins: Array, axes: Array) -> Array:
        return cup_frames(origins, axes, self.space.X_WL[:3, :3].T)


def cup_candidates(
    cup: SuctionCup, frames: Array, lips: Array, normals: Array, preloads: Array
) -> Candidates:
    """`lips` has the middle of each lip, and `normals` point into the object."""
    widths = np.full(len(frames), cup.max_opening)
    contact = {"radii": widths[:, None] / 2, "preloads": preloads[:, None]}
    return Candidates.of(frames, widths, widths, lips[:, None, None], normals[:, None], **contact)


def cup_frames(origins: Array, axes: Array, R_LW: Array) -> Array:
    """A cup may turn about its axis, so each is tipped the shortest way from one that points down in W."""
    R_LD = R_LW @ spatial.rotation_from_rpy([np.pi, 0, 0])
    x, down = R_LD[:, 0], R_LD[:, 2]
    halfway = np.where((axes @ down)[:, None] > -0.999, axes + down, R_LD[:, 1])
    xs = x - 2 * halfway * (halfway @ x / np.einsum("ij,ij->i", halfway, halfway))[:, None]
    ys = np.cross(axes, xs)
    ys /= np.maximum(np.linalg.norm(ys, axis=1, keepdims=True), 1e-9)
    frames = np.tile(np.eye(4), (len(axes), 1, 1))
    frames[:, :3] = np.stack([np.cross(ys, axes), ys, axes, origins], axis=-1)
    return frames
