"""From a posture and a twist to the task of one step: its Jacobian, null-space motion and singularity guard.

docs/servo_formulation.md has the mathematics.
"""

from typing import NamedTuple

import numpy as np

from grasp_planner.jit import Pinned, borrow, kernel, pinning, small_step, step
from grasp_planner.motion.options import AXES, DiffIKOptions
from grasp_planner.motion.solver.braking import approach_limit, stop_time
from grasp_planner.motion.solver.cornering import cornering_speed, joint_weights
from grasp_planner.motion.solver.jacobian import (
    Columns,
    bias_acceleration,
    new_columns,
    place_columns,
    weighted_derivative,
)
from grasp_planner.motion.solver.linalg import (
    apply,
    apply_transposed,
    cosine,
    dot,
    inverse_factor,
)
from grasp_planner.motion.step import JointState, Task
from grasp_planner.robot.kinematics import Chain, Placement, new_placement
from grasp_planner.spatial import Array

SINGULAR = 1e-3  # conditioning below which the Jacobian no longer shows the way out
_REGULARIZATION = 1e-12  # of J Jᵀ, so that it has an inverse at an exact singularity
_GROWTH = 0.8  # of the conditioning, in one stopping time. Faster, the joints cannot slow in time and veer.
_LINK_LENGTH = 0.3  # m: the scale on which the Jacobian changes, which sets the damping
# Full damping would make the way out of a singularity a crawl. None would let a motion that skirts one veer.
_LEAVING = 0.3  # cosine with the way out, above which a motion is damped less
_NEAR_SINGULAR = 0.15  # conditioning below which it is
_LEAST_RELIEF = 0.01  # of the damping, which remains at the singularity itself


class _Inverse(NamedTuple):
    """With G = J W Jᵀ for a diagonal W:  G⁻¹ = Kᵀ K."""

    weights: Array
    G: Array
    K: Array


class _TaskScratch(NamedTuple):
    twist: Array
    joints: Array
    gradient: Array
    J_pinv_T: Array
    derivative_weights: Array


class Tracking(NamedTuple):
    """`linearize` reads `state` and the commanded `twist`, and fills in `task` and the tool's Jacobian.

    The task has six rows. Those of the axes that are left free, where `is_tracked` is 0, are zero.
    """

    state: JointState
    twist: Array
    task: Task
    J_tool: Array
    is_tracked: Array
    centering: float
    singularity_margin: float
    damping_scale: float
    chain: Chain
    placement: Placement
    columns: Columns
    inverse: _Inverse
    scratch: _TaskScratch


def new_tracking(chain: Chain, state: JointState, options: DiffIKOptions) -> Pinned[Tracking]:
    """For `linearize`."""
    zeros, n = np.zeros, len(state.q)
    return _pin(
        Tracking(
            state=state,
            twist=zeros(6),
            task=Task(zeros((6, n)), zeros(6), zeros(n), zeros((2, n)), zeros(2)),
            J_tool=zeros((6, n)),
            is_tracked=np.array([axis in options.axes for axis in AXES], float),
            centering=float(options.centering),
            singularity_margin=float(options.singularity_margin),
            damping_scale=_LINK_LENGTH / float(state.limits["acceleration"].min()),
            chain=chain,
            placement=new_placement(chain),
            columns=new_columns(chain),
            inverse=_Inverse(zeros(n), zeros((6, 6)), zeros((6, 6))),
            scratch=_TaskScratch(zeros(6), zeros(n), zeros(n), zeros((6, n)), zeros((6, n))),
        )
    )


@pinning
def _pin(tracking: Tracking) -> Pinned[Tracking]:
    return Pinned(tracking)


@kernel
def linearize(
    pinned: Pinned[Tracking], time_to_stop: float, dt: float
) -> tuple[float, float, float, float, float]:
    """Returns the commanded speed, the conditioning, the time to stop, the top speed and the damping's scale.

    `time_to_stop` is what the constraints need, and counts only if the joints need less.
    The conditioning s = (Σ 1/σ²)^-½ is a smooth lower bound of the least singular value.
    """
    tracking = borrow(pinned)
    (q, v, limits), task, inverse = tracking.state, tracking.task, tracking.inverse
    twist, joints, gradient, J_pinv_T, derivative_weights = tracking.scratch
    for joint in range(len(q)):  # at the middle of the step, so that integration is second-order accurate
        joints[joint], inverse.weights[joint] = q[joint] + v[joint] * (dt / 2), 1.0
    place_columns(tracking.chain, joints, tracking.placement, tracking.columns, tracking.J_tool)
    for axis in range(6):
        task.V[axis] = tracking.twist[axis] if tracking.is_tracked[axis] else 0.0
        for joint in range(len(q)):
            task.J[axis, joint] = tracking.J_tool[axis, joint] * tracking.is_tracked[axis]
    conditioning = 1.0 / np.sqrt(_factor(task.J, tracking.is_tracked, inverse))
    _apply_inverse(inverse.K, task.J, J_pinv_T)

    _apply_inverse(inverse.K, J_pinv_T, derivative_weights)  # ds = s³ ⟨G⁻² J, dJ⟩
    weighted_derivative(tracking.columns, derivative_weights, gradient)
    for joint in range(len(q)):
        gradient[joint] *= conditioning**3
    time_to_stop = max(time_to_stop, stop_time(v, limits))
    _guard_singularity(conditioning, gradient, v, tracking.singularity_margin, time_to_stop, dt, task)

    is_redundant = len(q) > dot(tracking.is_tracked, tracking.is_tracked)
    apply(task.J, v, twist)
    speed = np.sqrt(dot(twist, twist))
    apply_transposed(J_pinv_T, twist, joints)
    gain = tracking.centering * np.sqrt(dot(joints, joints)) if is_redundant else 0.0
    _center(tracking.state, gain, task.J, J_pinv_T, twist, joints, task.v_null)

    apply_transposed(J_pinv_T, task.V, joints)
    damping_scale = tracking.damping_scale
    if cosine(gradient, joints) > _LEAVING:
        damping_scale *= min(1.0, _LEAST_RELIEF + (conditioning / _NEAR_SINGULAR) ** 3)
    if is_redundant and joint_weights(q, joints, limits, inverse.weights):
        _factor(task.J, tracking.is_tracked, inverse)
        _apply_inverse(inverse.K, task.J, J_pinv_T)
    bias_acceleration(tracking.columns, v, twist)
    apply_transposed(J_pinv_T, twist, joints)
    for joint in range(len(q)):
        joints[joint] *= inverse.weights[joint]
    top_speed = cornering_speed(speed, v, joints, conditioning, limits)
    return np.sqrt(dot(task.V, task.V)), conditioning, time_to_stop, top_speed, damping_scale


@step
def _factor(J: Array, is_tracked: Array, inverse: _Inverse) -> float:
    """Fill in K for the present weights, with zeros for the free axes. Returns the trace of G⁻¹."""
    weights, G, K = inverse
    for i in range(6):
        for k in range(i + 1):
            total = 0.0
            for joint in range(len(weights)):
                total += J[i, joint] * weights[joint] * J[k, joint]
            G[i, k] = total
        G[i, i] += _REGULARIZATION
    inverse_factor(G, K)
    trace = 0.0
    for i in range(6):
        K[i, i] *= is_tracked[i]
        for k in range(6):
            trace += K[i, k] ** 2
    return trace


@step
def _apply_inverse(K: Array, B: Array, X: Array) -> None:
    """Fill in  Kᵀ K B.  Loops of a fixed length are unrolled, unlike those of `linear`."""
    for column in range(B.shape[1]):
        x0 = x1 = x2 = x3 = x4 = x5 = 0.0
        for i in range(6):
            y = 0.0
            for k in range(6):
                y += K[i, k] * B[k, column]
            x0, x1, x2 = x0 + K[i, 0] * y, x1 + K[i, 1] * y, x2 + K[i, 2] * y
            x3, x4, x5 = x3 + K[i, 3] * y, x4 + K[i, 4] * y, x5 + K[i, 5] * y
        X[0, column], X[1, column], X[2, column] = x0, x1, x2
        X[3, column], X[4, column], X[5, column] = x3, x4, x5


@small_step
def _guard_singularity(
    s: float, gradient: Array, v: Array, margin: float, time_to_stop: float, dt: float, task: Task
) -> None:
    """Two rows: s stops at the margin, and grows no faster than joint speeds can fall with 1/s."""
    is_on, rate = margin > 0 and s >= SINGULAR, dot(gradient, v)
    for joint in range(len(v)):
        task.A[0, joint], task.A[1, joint] = -gradient[joint], gradient[joint]
    task.upper[0] = approach_limit(s - margin, -rate, time_to_stop, dt) if is_on else np.inf
    task.upper[1] = approach_limit(_GROWTH * s + margin / 4, rate, time_to_stop, dt) if is_on else np.inf


@small_step
def _center(
    state: JointState, gain: float, J: Array, J_pinv_T: Array, twist: Array, joints: Array, v_null: Array
) -> None:
    """Fill in a velocity toward mid-range, in J's null space. `twist` and `joints` are scratch."""
    for joint in range(len(v_null)):
        lower, upper = state.limits[joint].lower, state.limits[joint].upper
        is_bounded = upper - lower < np.inf
        v_null[joint] = gain * (lower + upper - 2 * state.q[joint]) / (upper - lower) if is_bounded else 0.0
    apply(J, v_null, twist)
    apply_transposed(J_pinv_T, twist, joints)
    for joint in range(len(v_null)):
        v_null[joint] -= joints[joint]
