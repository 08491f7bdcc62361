"""From a route's legs to timed steps: joined without a stop, or, for `motion: straight`, one by one."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grasp_planner.motion.following.validation import past_limit
from grasp_planner.motion.kinematics.line import ToolMotion
from grasp_planner.motion.move import Move
from grasp_planner.motion.tracker import pose_distance
from grasp_planner.motion.trajectory import Trajectory
from grasp_planner.pick_place.context import Context
from grasp_planner.pick_place.plan import Follow, Part, Step, Track
from grasp_planner.pick_place.routes import grip_force
from grasp_planner.pick_place.routes.route import SLIPS, Fault, Leg, Route, obstruction
from grasp_planner.planning import curves
from grasp_planner.planning.payload import Payload
from grasp_planner.planning.toppra import Pace, quickest
from grasp_planner.spatial import Array
from grasp_planner.world import Body

_HEADROOM, _FULL_SPEED_HEADROOM = 0.8, 0.98  # of the joints' speeds; feedback gets the rest
_BLEND = 0.04  # m of the tool on each side of a keyframe; at full speed, up to `_BLEND_SHARE`
_BLEND_SHARE = 0.49  # of a leg
_SHRINKING = (1.0, 0.5, 0.25, 0.1)  # of a blend that is not free
_TOLERANCE = 0.001  # m: a path is checked at points, and limiting its jerk cuts its bends a little
_STANDING = 0.01  # s of a motion that goes nowhere


class Schedule(NamedTuple):
    steps: tuple[Step, ...]
    required_force: float  # N on each pad, the most over them


def schedule(context: Context, route: Route, held: Body | None, force: float) -> Schedule | Fault:
    """Where a leg carries `held`, it goes no faster than `force`, in N, allows with the safety factor."""
    if route.fault:
        return route.fault
    options, steps, most = context.options, list[Step](), 0.0
    for is_leg, group in itertools.groupby(route.steps, lambda step: isinstance(step, Leg)):
        if not is_leg:
            steps += (step for step in group if not isinstance(step, Leg))
            continue
        legs, payload = [step for step in group if isinstance(step, Leg)], None
        if held and held.hold and held in legs[0].margins.overlay.bodies:
            payload = Payload(held, force if options.slow_for_grasp else np.inf, options.safety_factor)
        timed = (_stopping if options.motion == "straight" else _joined)(context, legs, payload)
        if isinstance(timed, Fault):
            return timed
        for step in timed.steps:  # a spline may overshoot points that ease up to a limit
            if isinstance(step, Follow):
                times = step.trajectory.sample_times()
                if past := past_limit(times, step.trajectory.positions(times), context.arm):
                    return Fault(step.phase, past)
        if payload and not timed.required_force <= payload.force:
            return SLIPS
        steps, most = steps + list(timed.steps), max(most, timed.required_force)
    return Schedule(tuple(steps), most)


def _stopping(context: Context, legs: Sequence[Leg], payload: Payload | None) -> Schedule | Fault:
    """Each from rest to rest, and slowed evenly for the grasp."""
    arm, options, steps, most = context.arm, context.options, [], 0.0
    for leg in legs:
        if leg.is_straight:
            ends = _keyframes(leg)
            duration = max(Move.quickest(*ends, options).duration, leg.path.least_duration(arm))
            step: Follow = Track(leg.phase, leg.path.timed(duration), leg.margins, Move(*ends, duration))
        else:
            duration = ToolMotion(arm, leg.path.timed(1.0)).least_duration(options)
            step = Follow(leg.phase, leg.path.timed(max(duration, leg.path.least_duration(arm))), leg.margins)
        if hit := obstruction(step, step.parts[0], leg.stage.collision):
            return leg.fault(hit)
        if payload:
            slowdown, force = grip_force.slowdown_for(context, grip_force.tool_motion(arm, step), payload)
            step, most = step.slowed(slowdown) if slowdown > 1 else step, float(np.max([most, force]))
        steps.append(step)
    return Schedule(tuple(steps), most)


def _joined(context: Context, legs: Sequence[Leg], payload: Payload | None) -> Schedule | Fault:
    """As one time-optimal motion."""
    options, (path, firsts) = context.options, _blended(legs)
    trajectory, starts, force = Trajectory([0, _STANDING], legs[0].path.points[[0, 0]]), np.zeros(1), 0.0
    if len(path):
        ratio = _FULL_SPEED_HEADROOM if options.full_speed else _HEADROOM
        if (timed := quickest(context.arm, path, Pace(ratio, options, payload))) is None:
            return SLIPS
        trajectory, starts = timed.trajectory, np.append(timed.starts, timed.trajectory.duration)
        if payload and timed.worst_load is not None:
            force = grip_force.required_force(context, payload.held, [timed.worst_load])
    spans = itertools.pairwise([*starts[firsts].tolist(), trajectory.duration])
    parts = tuple(
        Part(
            leg.phase,
            *span,
            leg.margins._replace(tolerance=_TOLERANCE),
            _keyframes(leg) if leg.is_straight else None,
        )
        for leg, span in zip(legs, spans, strict=True)
    )
    step = Follow(legs[0].phase, trajectory, parts[-1].margins, joined=parts)
    for leg, part in zip(legs, parts, strict=True):
        if hit := obstruction(step, part, leg.stage.collision):
            return leg.fault(hit)
    return Schedule((step,), force)


def _blended(legs: Sequence[Leg]) -> tuple[Array, list[int]]:
    """The curves of one path, and the one at which each leg begins."""
    own = [curves.along(leg.path) if leg.curves is None else leg.curves for leg in legs]
    moving = [index for index, each in enumerate(own) if curves.lengths(each).sum() > 10 * curves.SHARP]
    pieces, entry, head = [each[:0] for each in own], own[0][:0], 0.0
    for index, following in itertools.zip_longest(moving, moving[1:]):
        halves, tail, next_head = own[0][:0], 0.0, 0.0
        if following is not None:
            halves, tail, next_head = _corner(legs[index], own[index], legs[following], own[following])
        pieces[index] = np.concatenate([entry, curves.trimmed(own[index], head, tail), halves[:1]])
        entry, head = halves[1:], next_head
    return np.concatenate(pieces), np.cumsum([0, *map(len, pieces[:-1])]).tolist()


def _corner(first: Leg, before: Array, second: Leg, after: Array) -> tuple[Array, float, float]:
    """The widest blend that is free, and how much it takes of each leg."""
    widest = np.array([_radius(first, before), _radius(second, after)])
    for radii in np.outer(_SHRINKING, widest) if widest.max() > curves.SHARP else ():
        halves = curves.blend(before, after, *radii)
        points = curves.points_on(halves, 4)  # each half is checked from where it leaves its own leg
        if not (first.obstruction(points[:5]) or second.obstruction(points[:3:-1])):
            return halves, radii[0], radii[1]
    return curves.blend(before, after, curves.SHARP, curves.SHARP), curves.SHARP, curves.SHARP


def _radius(leg: Leg, path: Array) -> float:
    """In rad along the leg."""
    share = 0.0 if leg.is_whole else _BLEND_SHARE
    if leg.is_straight and not leg.stage.context.options.full_speed:
        share = min(share, _BLEND / max(pose_distance(*_keyframes(leg)), 1e-9))
    return share * float(curves.lengths(path).sum())


def _keyframes(leg: Leg) -> tuple[Array, Array]:
    arm = leg.stage.context.arm
    return arm.tool_pose(leg.path.points[0]), arm.tool_pose(leg.path.points[-1])
