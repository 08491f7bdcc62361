"""The compiled part of a step: what of a reading the tool, its load and its motion do not explain.

Everything is in the tool's axes and about its origin. A body's inertial parameters are its mass m and its
first moment h = m c. With u = gravity − acceleration, it loads the wrist with

    force = m u − α × h − ω × (ω × h),      moment = h × u − I α − ω × I ω.

The motion is the commanded one, which has no noise. The arm and the sensor lag it by an unknown time, so a
force counts as contact only if it lies outside all that this formula gave within the last `max_lag`.
"""

import math
from typing import NamedTuple

import numpy as np

from grasp_planner.geometry.proximity.vectors import (
    Vector,
    cross,
    dot,
    length,
    minus,
    plus,
    pose_at,
    rotate,
    row,
    times,
    unrotate,
)
from grasp_planner.jit import Pinned, borrow, kernel, pinning, step
from grasp_planner.robot.kinematics import Chain, Placement, inverse_dynamics, new_placement, place_chain
from grasp_planner.spatial import Array

# The columns of `history`. `READING` has six, and the other vectors three.
TIME = 0
HEIGHT = 1
SPEED = 2
ACCELERATION = 3
SPREAD = 4
U = 5
OMEGA = 8
ALPHA = 11
READING = 14
_COLUMNS = 20
# Of `load`: the undeclared mass; that, as the lift ended; the height at rest; 1 during a lift; and its limit.
UNDECLARED, _LIFTED, _REST_HEIGHT, _IS_LIFTING, MAX_LOAD = range(5)
RESTING, MOVING, TOUCHING = range(3)  # the modes
USUAL_LAG = 0.025  # s from a command to the reading that shows it

_HISTORY = 2.5  # s
_OVERSHOOT = 0.25  # by which the arm's acceleration may exceed the command's
_REFINEMENT = 0.25  # of an undeclared mass, by which its estimate may change after the lift
_DESCENT = 0.002  # m below the height at rest, where no lift is under way


class Residual(NamedTuple):
    """`explain` reads the fields up to `doubt`, and updates the rest in place."""

    chain: Chain
    max_lag: float
    q: Array
    v: Array
    reading: Array  # as the sensor gives it
    ranges: Array  # of each of its components
    to_tool: Array  # the 6×6 map of a reading
    bias: Array
    carried: Array  # m and h of the tool and the declared payload, as far as the reading includes them
    inertia: Array  # the tool's
    doubt: Array  # kg that may accelerate unmodelled; kg of error in m; and the u at which the bias was found
    history: Array  # a ring
    load: Array
    preload: Array  # a force that was there at rest, and may relax
    external: Array  # the wrench, in the base's axes
    placement: Placement
    scratch: Array  # the last velocity, the acceleration, and torques


def new_residual(chain: Chain, rate: float, max_lag: float) -> Pinned[Residual]:
    """For `explain`."""
    zeros, joints = np.zeros, chain.coupling.shape[1]
    history = zeros((math.ceil((_HISTORY + max_lag) * rate), _COLUMNS))
    history[:, TIME] = -np.inf
    given = zeros(joints), zeros(joints), zeros(6), np.full(6, np.inf), np.eye(6)
    model = zeros(6), zeros(4), zeros((3, 3)), zeros(5)
    found = history, zeros(5), zeros(3), zeros(6), new_placement(chain), zeros((3, joints))
    return _pin(Residual._make([chain, float(max_lag), *given, *model, *found]))


def declare_load(load: Array, mass: float) -> None:
    """That many kg more are now part of the model, and so are no longer undeclared."""
    load[UNDECLARED] = load[_LIFTED] = max(load[UNDECLARED] - mass, 0.0) if mass >= 0 else 0.0


@pinning
def _pin(residual: Residual) -> Pinned[Residual]:
    return Pinned(residual)


@kernel
def explain(
    pinned: Pinned[Residual], index: float, now: float, mode: float, lift: float, margin: float
) -> tuple[float, bool]:
    """Record a step in that row of the history. Returns the contact force, and whether the sensor saturates.

    A load may appear within a rise of `lift` metres from rest. `margin` is a force to disregard.
    """
    state, newest = borrow(pinned), int(index)
    history, load = state.history, state.load
    climb, is_saturated = _record(state, newest, now)
    late = newest
    while history[late, TIME] > now - USUAL_LAG and history[late - 1, TIME] > now - 2 * USUAL_LAG:
        late -= 1
        if late <= newest - len(history) + 2:
            break
    force = minus(_vector(history, newest, READING), (state.bias[0], state.bias[1], state.bias[2]))
    _set_external(state, newest, late, force)

    low, high = _expected(state, newest, now, margin)
    rise = history[late, HEIGHT] - load[_REST_HEIGHT]
    if mode == RESTING:
        load[_REST_HEIGHT], load[_IS_LIFTING] = history[newest, HEIGHT], 1.0
    elif not -_DESCENT < rise < lift:
        load[_IS_LIFTING] = 0.0
    if mode == RESTING or (mode == MOVING and (load[UNDECLARED] or load[_IS_LIFTING])):
        u = _vector(history, late, U)
        mass = load[UNDECLARED] + dot(_outside(force, low, high), u) / max(dot(u, u), 1.0)
        if mode == RESTING or (load[_IS_LIFTING] and climb > -1e-4):
            load[UNDECLARED] = load[_LIFTED] = min(max(mass, 0.0), load[MAX_LOAD])
        elif lift:
            change = _REFINEMENT * load[_LIFTED]
            load[UNDECLARED] = min(max(mass, load[_LIFTED] - change), load[_LIFTED] + change)
        low, high = _expected(state, newest, now, margin)

    excess, total = _outside(force, low, high), 0.0
    for i in range(3):
        preload = excess[i] if mode == RESTING else state.preload[i]
        if mode == MOVING:
            preload = min(max(preload, min(force[i] - high[i], 0.0)), max(force[i] - low[i], 0.0))
        state.preload[i] = preload
        total += (excess[i] - min(max(excess[i], min(preload, 0.0)), max(preload, 0.0))) ** 2
    return math.sqrt(total), is_saturated


@kernel
def regressors(rows: Array, inertia: Array) -> tuple[Array, Array]:
    """For each row of a history, Y and w in  wrench = Y @ [m, h] + w,  for a body with that `inertia`."""
    Y, spin = np.zeros((len(rows), 6, 4)), np.zeros((len(rows), 6))
    for n in range(len(rows)):
        moment = _spin_moment(rows, n, inertia)
        for i in range(3):
            h = (1.0 * (i == 0), 1.0 * (i == 1), 1.0 * (i == 2))
            force, lever = _force(rows, n, 0.0, h), cross(h, _vector(rows, n, U))
            Y[n, i, 0], spin[n, 3 + i] = rows[n, U + i], moment[i]
            for k in range(3):
                Y[n, k, 1 + i], Y[n, 3 + k, 1 + i] = force[k], lever[k]
    return Y, spin


@step
def _record(state: Residual, newest: int, now: float) -> tuple[float, bool]:
    """Returns the tool's upward speed, and whether the sensor saturates."""
    history, scratch, gravity = state.history, state.scratch, state.chain.gravity
    dt, is_saturated = now - history[newest - 1, TIME], False
    for joint in range(len(state.v)):
        scratch[1, joint], scratch[0, joint] = (state.v[joint] - scratch[0, joint]) / dt, state.v[joint]
    X_BT = place_chain(state.chain, state.q, state.placement)
    rates = inverse_dynamics(state.chain, state.placement, state.v, scratch[1], gravity, scratch[2])
    up = times(gravity, -1 / length(gravity))
    u = unrotate(X_BT, minus(gravity, rates.acceleration))
    omega, alpha = unrotate(X_BT, rates.angular_velocity), unrotate(X_BT, rates.angular_acceleration)
    history[newest, TIME], history[newest, HEIGHT] = now, dot(X_BT[3], up)
    history[newest, SPEED], history[newest, ACCELERATION] = length(rates.velocity), length(rates.acceleration)
    for i in range(3):
        history[newest, U + i] = u[i]
        history[newest, OMEGA + i] = omega[i]
        history[newest, ALPHA + i] = alpha[i]
    for i in range(6):
        total = 0.0
        for k in range(6):
            total += state.to_tool[i, k] * state.reading[k]
        history[newest, READING + i] = total
        is_saturated = is_saturated or abs(state.reading[i]) >= state.ranges[i]
    return dot(rates.velocity, up), is_saturated


@step
def _set_external(state: Residual, newest: int, late: int, force: Vector) -> None:
    history, bias, h = state.history, state.bias, (state.carried[1], state.carried[2], state.carried[3])
    moment = minus(_vector(history, newest, READING + 3), (bias[3], bias[4], bias[5]))
    moment = minus(
        moment, plus(cross(h, _vector(history, late, U)), _spin_moment(history, late, state.inertia))
    )
    X_BT = pose_at(state.placement.X_BT, 0)
    force = rotate(X_BT, minus(force, _force(history, late, state.carried[0], h)))
    moment = rotate(X_BT, moment)
    for i in range(3):
        state.external[i], state.external[3 + i] = force[i], moment[i]


@step
def _expected(state: Residual, newest: int, now: float, margin: float) -> tuple[Vector, Vector]:
    """The least and the greatest of each component of the force, with no contact."""
    history, doubt, h = state.history, state.doubt, (state.carried[1], state.carried[2], state.carried[3])
    mass, acceleration = state.carried[0] + state.load[UNDECLARED], 0.0
    low = high = _force(history, newest, mass, h)
    for n in range(newest, newest - len(history), -1):
        if history[n, TIME] < now - state.max_lag:
            break
        x, y, z = _force(history, n, mass, h)
        low = min(low[0], x), min(low[1], y), min(low[2], z)
        high = max(high[0], x), max(high[1], y), max(high[2], z)
        acceleration = max(acceleration, history[n, ACCELERATION])
    history[newest, SPREAD] = length(minus(high, low)) + doubt[0] * acceleration + margin
    turned = length(minus(_vector(history, newest, U), (doubt[2], doubt[3], doubt[4])))
    margin += (_OVERSHOOT * abs(mass) + doubt[0]) * acceleration + doubt[1] * max(turned, acceleration)
    return minus(low, (margin, margin, margin)), plus(high, (margin, margin, margin))


@step
def _force(history: Array, n: int, mass: float, h: Vector) -> Vector:
    omega = _vector(history, n, OMEGA)
    turning = plus(cross(_vector(history, n, ALPHA), h), cross(omega, cross(omega, h)))
    return minus(times(_vector(history, n, U), mass), turning)


@step
def _spin_moment(history: Array, n: int, inertia: Array) -> Vector:
    omega, alpha = _vector(history, n, OMEGA), _vector(history, n, ALPHA)
    x, y, z = row(inertia, 0), row(inertia, 1), row(inertia, 2)
    momentum = dot(x, omega), dot(y, omega), dot(z, omega)
    return minus(cross(momentum, omega), (dot(x, alpha), dot(y, alpha), dot(z, alpha)))


@step
def _outside(force: Vector, low: Vector, high: Vector) -> Vector:
    x, y, z = force
    return minus(
        force, (min(max(x, low[0]), high[0]), min(max(y, low[1]), high[1]), min(max(z, low[2]), high[2]))
    )


@step
def _vector(history: Array, n: int, column: int) -> Vector:
    return history[n, column], history[n, column + 1], history[n, column + 2]
