"""What a fitted hand with fingers can hold: its forces, its squeeze, and its chance of success."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from grasp_planner import mechanics, spatial
from grasp_planner.grasping.grasp import Grasp
from grasp_planner.grasping.workspace import GraspSpace
from grasp_planner.mechanics.equilibrium import within_limit
from grasp_planner.mechanics.torque_limits import MODEL, TorqueLimitedGrasp
from grasp_planner.robot.hands import FingerHand
from grasp_planner.spatial import Array
from grasp_planner.world.finger_grip import FingerGrip

_PATCH = 0.003  # m: the lever of a rubber fingertip's friction against spinning
_CAUTION = 1.3  # by which friction is divided, for the ranking
_SHAKE, _OFF_CENTER = 0.5, 0.012  # of the weight, and m, that the ranking loads a grasp with in every way
_SPARE = 1.1  # of the required force: the lightest squeeze


class Touching(NamedTuple):
    """One hand on the object, in the search's frame L."""

    X_LG: Array
    posture: Array
    balls: np.ndarray  # those that touch
    centers: Array  # of those balls
    points: Array
    normals: Array  # into the object


def on_surface(space: GraspSpace, hands: list[Touching]) -> list[Touching]:
    """With exact points and normals, in place of those that the fit went by."""
    found = contacts_of(
        space, np.vstack([on.centers for on in hands]), np.vstack([on.normals for on in hands])
    )
    ends = np.cumsum([len(on.balls) for on in hands])[:-1]
    parts = zip(hands, *(np.split(each, ends) for each in found), strict=True)
    return [on._replace(points=points, normals=normals) for on, points, normals in parts]


def costs_of(space: GraspSpace, hands: list[Touching]) -> Array:
    """The logarithm of the force, over the weight, that holds through a shaking. It may be infinite."""
    ways = np.vstack([np.diag(np.repeat([sign * _SHAKE, sign * _OFF_CENTER], 3)) for sign in (1, -1)])
    batch = _batch(
        [hand.points for hand in hands], [hand.normals for hand in hands], space.friction / _CAUTION
    )
    found = mechanics.solve_equilibria(batch, np.r_[-space.up, 0, 0, 0] + ways, space.load.center_of_mass)
    return np.log(np.nan_to_num(found.required_force, nan=np.inf, posinf=np.inf))


def weighed(space: GraspSpace, hand: FingerHand, on: Touching, opened: Array) -> Grasp:
    """In the object's frame, with no robustness yet. Its force may be over the limit, or infinite."""
    model, R_LG, limit = hand.model, on.X_LG[:3, :3], space.options.force_limit(hand)
    p_GC = spatial.transform_points(spatial.invert(on.X_LG), on.points)
    jacobian = model.jacobian(on.posture, model.balls.joints[on.balls], p_GC)
    jacobian = (jacobian.reshape(-1, 3) @ R_LG.T).reshape(jacobian.shape)
    contacts = _batch([on.points + space.p_OL], [on.normals], space.friction).contacts(0)
    rows, weight = hand.torque_rows(on.posture, jacobian), space.load.cases()[0]
    problem = TorqueLimitedGrasp(contacts, space.load.center_of_mass + space.p_OL, rows)
    (force,), _, (wrenches,) = problem.hold(weight)
    forces, squeezes = np.array([min(_SPARE * force, limit), limit]), [on.posture] * 2
    for row in range(2 if force <= limit else 0):
        pressed = problem.squeeze(weight, max(forces[row], 1e-3))
        torques = np.einsum("mci,ci->m", jacobian, wrenches if pressed is None else pressed)
        squeezes[row] = on.posture + torques / hand.stiffness
    width, grip = model.width(on.posture), FingerGrip(opened, on.posture, forces, np.array(squeezes), rows)
    X_OG = spatial.pose(space.p_OL) @ on.X_LG
    return Grasp(
        X_OG, width, max(model.width(opened), width), contacts, wrenches, float(force), 0.0, 0.0, grip
    )


def robustness_of(space: GraspSpace, hand: FingerHand, on: Touching, required_force: float) -> float:
    """The share of noisy objects that it holds at full force. The fingers give way to where each one is.

    The motors are taken to limit each of those grips as much as they limit this one.
    """
    options, center, weight = space.options, space.load.center_of_mass, space.load.cases()[0]
    errors = options.draw(options.trials, space.is_cloud)
    turns = Rotation.from_rotvec(errors.rotations).as_matrix()
    moved = center + (on.centers - center) @ turns + options.position_noise * errors.unit_shifts[:, None]
    moved -= np.einsum("tci,ci->tc", moved - on.centers, on.normals)[..., None] * on.normals
    points, normals = contacts_of(space, moved.reshape(-1, 3), np.tile(on.normals, (options.trials, 1)))
    shape, friction = moved.shape, space.friction * errors.friction_factors
    batch = _batch(
        [on.points, *points.reshape(shape)],
        [on.normals, *normals.reshape(shape)],
        np.r_[space.friction, friction].repeat(shape[1]),
    )
    weights = weight[:3] * errors.mass_factors[:, None]
    loads = np.vstack([weight, np.hstack([weights, np.cross(errors.center_shifts, weights)])])
    plain, *needed = mechanics.solve_equilibria(batch, loads[:, None], center).required_force
    limit = options.force_limit(hand) * plain / required_force if required_force else np.inf
    return float(within_limit(np.array(needed), limit).mean()) * _reach_under(space, hand)


def is_too_low(space: GraspSpace, hand: FingerHand) -> bool:
    """Whether the object lies on something, and is lower than a fingertip is wide."""
    return _reach_under(space, hand) < 1


def _reach_under(space: GraspSpace, hand: FingerHand) -> float:
    """A ball that must stay off the table meets a low object on its upper edge, and often rolls over it."""
    is_supported = len(space.box_poses) or len(space.clutter.points)
    return float(np.clip(space.thickness / hand.model.tip_radius - 1, 0, 1)) if is_supported else 1.0


def contacts_of(space: GraspSpace, centers: Array, inward: Array) -> tuple[Array, Array]:
    """Where balls meet the surface, and the inward normals. On an edge, a normal is the ball's own."""
    nearest = space.blocks.points[space.tree.query(centers)[1]]
    points, normals = surface_near(space, nearest, inward)
    heights = np.einsum("pi,pi->p", points - centers, normals)[:, None]
    aside = points - centers - heights * normals
    slack = space.spacing * (2.0 if space.is_cloud else 0.7)  # within which a sample stands for the surface
    aside *= np.maximum(1 - slack / (np.linalg.norm(aside, axis=1, keepdims=True) + 1e-12), 0)
    ways = np.maximum(heights, slack) * normals + aside
    return centers + heights * normals + aside, ways / np.linalg.norm(ways, axis=1, keepdims=True)


def surface_near(space: GraspSpace, points: Array, inward: Array) -> tuple[Array, Array]:
    """The nearest point of the surface to each, and the inward normal over a fingertip's patch there."""
    rows = space.tree.query(points, min(24 if space.is_cloud else 3, space.tree.n))[1].reshape(
        len(points), -1
    )
    normals = -space.blocks.normals[rows]
    facing = np.einsum("pki,pi->pk", normals, inward)[..., None] > -0.3  # not the far side of a thin wall
    normals = (normals * facing).sum(axis=1) + 1e-3 * inward
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    middles = ((space.blocks.points[rows] * facing).sum(axis=1) + 1e-3 * points) / (facing.sum(axis=1) + 1e-3)
    return points + np.einsum("pi,pi->p", middles - points, normals)[:, None] * normals, normals


def _batch(points: list[Array], normals: list[Array], friction: float | Array) -> mechanics.GraspBatch:
    counts = [len(each) for each in points]
    return mechanics.GraspBatch(
        np.vstack(points), np.vstack(normals), counts, MODEL, friction, _PATCH * friction
    )
