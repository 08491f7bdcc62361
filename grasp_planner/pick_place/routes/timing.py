"""From a route to a plan: its legs are joined and timed, and each grip gets its force."""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from grasp_planner.motion.following.validation import past_limit
from grasp_planner.motion.move import pose_distance
from grasp_planner.motion.touch.contact import USUAL_POLICY
from grasp_planner.motion.trajectory import Trajectory
from grasp_planner.pick_place.context import Context
from grasp_planner.pick_place.outcome import Fault
from grasp_planner.pick_place.plan import Follow, Grip, Guard, Insertion, Part, Plan, Release, Site, Step
from grasp_planner.pick_place.routes import grip_force
from grasp_planner.pick_place.routes.route import Leg, Reach, Route, Stage, obstruction, tilts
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
_SETTLING_FORCE, _LIFT_OFF = 25.0, 0.15  # N with which closing fingers may press an object down, for s
_SLIPS = Fault("carry", "the object would slip, however slowly it went")


def timed(context: Context, route: Route) -> Plan | Fault:
    """A carry goes no faster than the force of its grip allows, with the safety factor."""
    if route.fault:
        return route.fault
    steps, fingers = list[Step](), context.fingers
    for group in _between_stops(route.steps, stops_everywhere=context.options.motion == "straight"):
        step = _motion(context, group) if isinstance(group, list) else group
        if isinstance(step, Fault):
            return step
        steps.append(step)
        fingers = _fingers_after(context, step)
    steps = [_finished(context, steps, row) if isinstance(s, Grip) else s for row, s in enumerate(steps)]
    joints = dict(zip(context.arm.joint_names, route.q.tolist(), strict=True))
    return Plan(context.state, tuple(steps), {**context.state.positions, **fingers, **joints})


def _fingers_after(context: Context, step: Step) -> dict[str, float]:
    if isinstance(step, Follow):
        return dict(step.margins.fingers)
    return context.hand.posture(step.posture)


def _between_stops(
    steps: Iterable[Leg | Grip | Release], stops_everywhere: bool
) -> Iterator[list[Leg] | Grip | Release]:
    """The arm stops for the hand, and where its manner changes."""
    for _, group in itertools.groupby(steps, lambda step: step.manner if isinstance(step, Leg) else step):
        members = list(group)
        legs = [step for step in members if isinstance(step, Leg)]
        yield from (step for step in members if not isinstance(step, Leg))
        if legs:
            yield from [[leg] for leg in legs] if stops_everywhere else [legs]


def _finished(context: Context, steps: Sequence[Step], row: int) -> Grip:
    """The grip in that row, with the force for the motions that follow.

    An insertion gets the greatest. So does a jaw's doubtful grasp, whose robustness assumes that force.
    """
    grip = steps[row]
    assert isinstance(grip, Grip)
    carry = list(itertools.takewhile(lambda step: not isinstance(step, Release), steps[row + 1 :]))
    required = max((step.required_force for step in carry if isinstance(step, Follow)), default=0.0)
    is_placed = row + len(carry) + 1 < len(steps)
    is_inserted = any(isinstance(step, Follow) and isinstance(step.by_touch, Insertion) for step in carry)
    if not is_inserted and (grip.grasp.robustness >= grip_force.DOUBTFUL or grip.grasp.fingers):
        grip = grip.with_force(grip_force.force_for(context, grip.held, required, is_placed))
    return dataclasses.replace(grip, opens_on_the_way=_has_room_to_open(context, steps[:row], grip))


def _has_room_to_open(context: Context, before: Sequence[Step], grip: Grip) -> bool:
    """Whether the way to the approach is also free with the fingers as they start, and half-way."""
    motions = list(itertools.takewhile(lambda step: isinstance(step, Follow), reversed(before)))[::-1]
    parts = [(step, part) for step in motions if isinstance(step, Follow) for part in step.parts][:-1]
    lying = Body(grip.held.name, grip.held.shape, grip.held.holding.X_WO_picked)
    start, ready = context.fingers, context.hand.posture(grip.grasp.open_posture)
    half_way = {name: (start[name] + ready[name]) / 2 for name in start}
    stages = [Stage(context, fingers, lying) for fingers in (start, half_way) if fingers != ready]
    return not any(obstruction(*pair, stage.collision) for stage in stages for pair in parts)


def _motion(context: Context, legs: Sequence[Leg]) -> Follow | Fault:
    step, manner = _joined(context, legs), legs[0].manner
    if isinstance(step, Fault):
        return step
    contact = manner.contact if manner else USUAL_POLICY
    contact = dataclasses.replace(contact, max_force=contact.max_force or context.max_force)
    if manner is None:
        at_pick = [part for part in step.parts if part.site is Site.PICK]
        if at_pick and (pressing := context.hand.pressing_force + context.options.brush_force):
            end = math.inf if at_pick[-1] is step.parts[-1] else at_pick[-1].end
            contact = dataclasses.replace(contact, pressing=pressing, during=(at_pick[0].start, end))
            is_on_heap = context.options.brush_force and context.state.can_feel
            if is_on_heap and context.hand.pressing_force and not legs[0].stage.held:
                # At that force the cup has bottomed out.
                contact = dataclasses.replace(contact, stop_at=context.hand.pressing_force)
        elif legs[0].stage.held and legs[0].site is Site.PICK:
            contact = dataclasses.replace(contact, pressing=_SETTLING_FORCE, during=(0.0, _LIFT_OFF))
        return dataclasses.replace(step, contact=contact)
    if not isinstance(reach := manner.by_touch, Reach):
        return dataclasses.replace(step, contact=contact, effect=manner.effect, by_touch=reach)
    if isinstance(whole := _joined(context, [legs[0]._replace(path=reach.path)]), Fault):
        return whole
    guard = Guard(dataclasses.replace(whole, contact=contact), reach.must_touch)
    return dataclasses.replace(step, contact=contact, by_touch=guard)


def _joined(context: Context, legs: Sequence[Leg]) -> Follow | Fault:
    """As one time-optimal motion."""
    arm, held, (path, firsts) = context.arm, legs[0].stage.held, _blended(legs)
    trajectory, starts, force = Trajectory([0, _STANDING], legs[0].path.points[[0, 0]]), np.zeros(1), 0.0
    if len(path):
        pace = _pace(context, held, legs[0].manner.speed if legs[0].manner else None)
        if (result := quickest(arm, path, pace)) is None:
            return _SLIPS
        if result.overload:
            return Fault("carry", result.overload)
        trajectory, starts = result.trajectory, np.append(result.starts, result.trajectory.duration)
        if pace.payload and result.worst_load is not None:
            force = grip_force.required_force(context, pace.payload.held, [result.worst_load])
            if not force <= pace.payload.force:
                return _SLIPS
    spans = itertools.pairwise([*starts[firsts].tolist(), trajectory.duration])
    parts = tuple(
        Part(leg.phase, *span, leg.margins._replace(tolerance=_TOLERANCE), leg.site)
        for leg, span in zip(legs, spans, strict=True)
    )
    times = trajectory.sample_times()
    positions = trajectory.positions(times)
    if past := past_limit(times, positions, arm):  # a spline may overshoot points that ease up to a limit
        return Fault(legs[0].phase, past)
    tipped = tilts(arm, positions) if held else np.zeros(1)
    step = Follow(trajectory, parts, force, tilt=float(tipped.max() - tipped[-1]))
    for leg, part in zip(legs, parts, strict=True):
        if hit := obstruction(step, part, leg.stage.collision):
            return leg.fault(hit)
    return step


def _pace(context: Context, held: Body | None, speed: float | None) -> Pace:
    options, payload = context.options, None
    if held and held.hold and held.hold.contacts:
        force = held.hold.grip_force if options.slow_for_grasp else np.inf
        payload = Payload(held, force, options.safety_factor)
    if speed:
        options = dataclasses.replace(options, linear_speed=min(speed, options.linear_speed))
    return Pace(_FULL_SPEED_HEADROOM if options.full_speed else _HEADROOM, options, payload)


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
        if not (
            first.obstruction(points[:5])
            or second.obstruction(points[:3:-1])
            or _strays(first, second, points)
        ):
            return halves, radii[0], radii[1]
    return curves.blend(before, after, curves.SHARP, curves.SHARP), curves.SHARP, curves.SHARP


def _strays(first: Leg, second: Leg, blend: Array) -> bool:
    """Whether a blend leaves an approach, a lift or a descent where only that line is known to be safe."""
    if second.stage.held and first.is_close != second.is_close:  # a held object's pose is never exact
        return bool(first.obstruction(blend[4:-1]) if second.is_close else second.obstruction(blend[4:0:-1]))
    is_approach = second.site is Site.PICK and second.stage is not first.stage and not second.stage.held
    return is_approach and bool(first._replace(is_close=True).obstruction(blend[4:-1]))


def _radius(leg: Leg, path: Array) -> float:
    """In rad along the leg."""
    share = 0.0 if leg.is_whole else _BLEND_SHARE
    if leg.is_straight and not leg.stage.context.options.full_speed:
        share = min(share, _BLEND / max(pose_distance(*_keyframes(leg)), 1e-9))
    return share * float(curves.lengths(path).sum())


def _keyframes(leg: Leg) -> tuple[Array, Array]:
    arm = leg.stage.context.arm
    return arm.tool_pose(leg.path.points[0]), arm.tool_pose(leg.path.points[-1])
