"""The quadratic program of one step.

With u the unit vector of the commanded twist V, and J the Jacobian (or the identity, for a joint command):

    minimise    W ‖(I − u uᵀ) J v‖²  +  (uᵀ J v − ‖V‖)²  +  ε ‖v − v_null‖²
    subject to  lower ≤ v ≤ upper                joint position, velocity and acceleration
                A v ≤ max(b, A v_brake)          every other limit

Leaving the line costs W times more than slowing down. The braking velocity meets every constraint by
construction, so there is always an answer. docs/servo_formulation.md derives ε.

The rows come in the order: joints, speed along the line, the task's own, the constraints'.
"""

from typing import NamedTuple

import numpy as np

from grasp_planner.jit import Pinned, borrow, kernel, pinning, small_step, step
from grasp_planner.motion.solver.active_set import ActiveSet, Program, minimize, new_active_set, new_program
from grasp_planner.motion.solver.braking import clip, speed_bounds, stop_time
from grasp_planner.motion.solver.linalg import apply, apply_transposed, dot, gram, row_dot
from grasp_planner.motion.step import JointState, Task
from grasp_planner.spatial import Array

# What `Answer.binding` says of a row.
FREE, BINDING, JOINT_POSITION, JOINT_VELOCITY, JOINT_ACCELERATION = range(5)

_OFF_LINE_WEIGHT = 1e4  # the least W
_STIFFENING, _MOST_STIFFENING = 10.0, 1e3  # of W, as the attainable speed falls. More would spoil H's rank.
_LEAST_DAMPING = 1e-5  # ε while the arm keeps up. Without it, a redundant arm's H is singular.
_LOOK_AHEAD = 0.25  # m/s or rad/s asked for beyond the present speed. A huge command would swamp W.
_MAX_DIRECTION_ERROR = np.tan(np.radians(0.5))  # beyond which an answer is a slide along a limit
_NEAR_LINE = np.tan(np.radians(5.0))  # farther off, the command has turned and the tool is catching up
_VEERING = np.tan(np.radians(0.1))  # from which a redundant arm brakes, before it runs out of acceleration
_STRAIGHTENING = 1e6  # the weight of the line against the braking velocity
_STRAIGHTER = 0.9  # of the error off the line: a smaller gain is not worth the speed that braking loses
_PULL, _SLACK = 1e-6, 1e-5  # of H's largest entry, and on each row: for a second try that rounding forces


class Bounds(NamedTuple):
    """`braking.SpeedBounds`, for all joints."""

    hard_lower: Array
    lower: Array
    brake: Array
    upper: Array
    hard_upper: Array


class Answer(NamedTuple):
    """What `solve` fills in. `binding` has one of the codes above for each row."""

    velocity: Array
    q_stop: Array  # where the arm comes to rest, if it takes that velocity and then brakes
    binding: np.ndarray


class Problem(NamedTuple):
    """Every array that `solve` reads or writes, so that a step allocates none."""

    state: JointState
    task: Task
    bounds: Bounds
    program: Program
    active: ActiveSet
    along: Array  # uᵀ J
    twist: Array
    answer: Answer


def first_constraint_row(task: Task) -> int:
    """From this row on, the caller of `solve` fills in the program's `A` and `upper`."""
    return len(task.v_null) + 1 + len(task.upper)


def new_problem(state: JointState, task: Task, rows: int) -> Pinned[Problem]:
    """With room for that many rows in all."""
    n = len(state.q)
    answer = Answer(np.zeros(n), np.zeros(n), np.zeros(rows, np.int8))
    parts = Bounds(*np.zeros((5, n))), new_program(n, rows), new_active_set(n)
    return _pin(Problem(state, task, *parts, np.zeros(n), np.zeros(len(task.V)), answer))


@pinning
def _pin(problem: Problem) -> Pinned[Problem]:
    return Pinned(problem)


@kernel
def bound(pinned: Pinned[Problem], time_to_stop: float, dt: float) -> float:
    """Fill in `bounds` alone. Returns the time to stop, which is longer than the given one if it must be."""
    problem = borrow(pinned)
    return _bound_joints(problem.state, time_to_stop, dt, problem.bounds)


@kernel
def solve(
    pinned: Pinned[Problem],
    row_count: float,
    damping_scale: float,
    top_speed: float,
    may_veer: float,
    time_to_stop: float,
    dt: float,
) -> tuple[float, bool]:
    """Fill in `bounds` and `answer`.

    Returns the fraction of the command that is achieved, or NaN if the solver broke down; and whether it is
    acceleration that holds the speed back, should no row bind.
    """
    state, task, bounds, program, active, along, twist, answer = borrow(pinned)
    rows, speed, v = int(row_count), np.sqrt(dot(task.V, task.V)), answer.velocity
    time_to_stop = _bound_joints(state, time_to_stop, dt, bounds)
    apply_transposed(task.J, task.V, along)
    for joint in range(len(v)):
        along[joint] /= speed
    _bound_rows(task, along, speed, state.v, bounds, rows, program)
    apply(task.J, state.v, twist)
    _set_cost(task, along, speed, state.v, dot(twist, twist), damping_scale, top_speed, program)
    active_rows = _minimize_twice(program, rows, bounds.brake, active)
    if active_rows < 0:
        return np.nan, False
    _name_binding(state, program, rows, dt, answer.binding)
    for joint in range(len(v)):
        v[joint] = clip(program.x[joint], program.lower[joint], program.upper[joint])

    # A penalty leaves a slow slide along whatever blocks the way. Brake instead, if that is no less straight.
    ahead, aside = _split(task, v, twist)
    if not (
        may_veer or aside <= _MAX_DIRECTION_ERROR * abs(ahead) or aside < _split(task, bounds.brake, twist)[1]
    ):
        for joint in range(len(v)):
            v[joint] = bounds.brake[joint]
        ahead, aside = _split(task, v, twist)
    if active_rows and not may_veer and aside > _VEERING * _speed_on_line(task, state.v, twist):
        _set_braking_on_line(task.J, along, bounds, program)
        if _minimize_twice(program, rows, bounds.brake, active) >= 0 and (
            _split(task, program.x, twist)[1] <= _STRAIGHTER * aside
        ):
            for joint in range(len(v)):
                v[joint] = clip(program.x[joint], bounds.hard_lower[joint], bounds.hard_upper[joint])
            ahead, aside = _split(task, v, twist)

    travel_time = dt + max(time_to_stop, stop_time(v, state.limits)) / 2
    for joint in range(len(v)):
        answer.q_stop[joint] = state.q[joint] + v[joint] * travel_time
    is_speeding_up = dot(v, v) > 1.01 * dot(state.v, state.v)
    return ahead / speed, is_speeding_up or ahead**2 + aside**2 > (0.9 * top_speed) ** 2


@small_step
def _bound_joints(state: JointState, time_to_stop: float, dt: float, bounds: Bounds) -> float:
    q, v, limits = state
    time_to_stop = max(time_to_stop, stop_time(v, limits))
    for j in range(len(q)):
        found = speed_bounds(q[j], v[j], limits[j], time_to_stop, dt)
        bounds.hard_lower[j], bounds.lower[j], bounds.brake[j], bounds.upper[j], bounds.hard_upper[j] = found
    return time_to_stop


@small_step
def _bound_rows(
    task: Task, along: Array, speed: float, v: Array, bounds: Bounds, rows: int, program: Program
) -> None:
    A, lower, upper, brake, line = program.A, program.lower, program.upper, bounds.brake, len(v)
    # Getting back on the line is no reason to run backward along it, or faster than commanded.
    present, braked = dot(along, v), dot(along, brake)
    lower[line], upper[line] = min(0.0, min(present, braked)), max(speed, max(present, braked))
    for joint in range(len(v)):
        lower[joint], upper[joint], A[line, joint] = bounds.lower[joint], bounds.upper[joint], along[joint]
    for row in range(len(task.upper)):
        upper[line + 1 + row] = task.upper[row]
        for joint in range(len(v)):
            A[line + 1 + row, joint] = task.A[row, joint]
    for row in range(line + 1, rows):
        lower[row], braked = -np.inf, row_dot(A, row, brake)
        if upper[row] < braked:
            upper[row] = braked


@small_step
def _set_cost(
    task: Task,
    along: Array,
    speed: float,
    v: Array,
    tool_speed_squared: float,
    damping_scale: float,
    top_speed: float,
    program: Program,
) -> None:
    H, present = program.H, dot(along, v)
    target = min(speed, max(present, 0.0) + _LOOK_AHEAD)
    unmet = clip(1.0 - present / target, 0.0, 1.0)
    damping = _LEAST_DAMPING + unmet * (damping_scale * target**2) ** (2 / 3)
    # The pull along the line is what bends the answer, so W grows with it when little speed can be had.
    attainable = abs(present)
    for i in range(len(v)):
        attainable += abs(along[i]) * (program.upper[i] - program.lower[i]) / 2
    weight = _OFF_LINE_WEIGHT * (1.0 + unmet / (attainable / (_STIFFENING * target) + 1 / _MOST_STIFFENING))
    # Damping already holds the speed under what is asked for, so ask for that much more than the top speed.
    asked = min(target, top_speed * (1.0 + damping * dot(v, v) / (tool_speed_squared + 1e-30)))
    gram(task.J, H)
    for i in range(len(v)):
        for k in range(i + 1):
            H[i, k] = weight * H[i, k] - (weight - 1.0) * along[i] * along[k]
        H[i, i] += damping
        program.f[i] = -asked * along[i] - damping * task.v_null[i]


@small_step
def _set_braking_on_line(J: Array, along: Array, bounds: Bounds, program: Program) -> None:
    """Ask for the velocity on the line that is nearest to braking. It may use the joints' hard bounds."""
    H = program.H
    gram(J, H)
    for i in range(len(along)):
        for k in range(i + 1):
            H[i, k] = _STRAIGHTENING * (H[i, k] - along[i] * along[k])
        H[i, i] += 1.0
        program.f[i] = -bounds.brake[i]
        program.lower[i] = bounds.hard_lower[i]
        program.upper[i] = bounds.hard_upper[i]


@small_step
def _minimize_twice(program: Program, rows: int, brake: Array, active: ActiveSet) -> int:
    """As `minimize`. Many limits at once may leave only the braking velocity, which rounding then loses.

    So a second try widens the rows a little, and improves the conditioning with a pull toward braking.
    """
    for slack in (0.0, _SLACK):
        active_rows = minimize(program, rows, slack, active)
        if active_rows >= 0:
            break
        pull = 0.0
        for i in range(len(brake)):
            pull = max(pull, _PULL * program.H[i, i])
        for i in range(len(brake)):
            program.H[i, i] += pull
            program.f[i] -= pull * brake[i]
    return active_rows


@small_step
def _name_binding(state: JointState, program: Program, rows: int, dt: float, binding: np.ndarray) -> None:
    for row in range(rows):
        side = program.sides[row]
        binding[row] = BINDING if side else FREE
        if side and row < len(state.v):
            limit, bound = state.limits[row], program.upper[row] if side > 0 else program.lower[row]
            if side * (bound - state.v[row]) >= limit.acceleration * dt * (1 - 1e-9):
                binding[row] = JOINT_ACCELERATION
            else:
                binding[row] = JOINT_VELOCITY if side * bound >= limit.velocity else JOINT_POSITION


@step
def _split(task: Task, v: Array, twist: Array) -> tuple[float, float]:
    """The tool's speed along the line and off it, for the joint velocity v. `twist` is scratch."""
    apply(task.J, v, twist)
    ratio, aside = dot(twist, task.V) / dot(task.V, task.V), 0.0
    for axis in range(len(twist)):
        aside += (twist[axis] - ratio * task.V[axis]) ** 2
    return ratio * np.sqrt(dot(task.V, task.V)), np.sqrt(aside)


@small_step
def _speed_on_line(task: Task, v: Array, twist: Array) -> float:
    """The tool's speed along the line, or infinity if it is not moving along it."""
    ahead, aside = _split(task, v, twist)
    return ahead if aside < _NEAR_LINE * ahead else np.inf
