"""The servo's sense of touch: readings in, and the external wrench, the contact force and a weight out."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner import spatial, values
from grasp_planner.errors import InputError, brief, unknown_name
from grasp_planner.motion.options import ServoOptions
from grasp_planner.motion.status import Reason
from grasp_planner.motion.touch import residual
from grasp_planner.motion.touch.health import SensorHealth
from grasp_planner.motion.touch.identification import Spell, ToolFilter, described_tool, spell_of
from grasp_planner.motion.touch.observer import MomentumObserver
from grasp_planner.motion.touch.residual import HEIGHT, MOVING, RESTING, TIME, TOUCHING, USUAL_LAG
from grasp_planner.motion.touch.weighing import LONGEST_LAG, Weight, weigh
from grasp_planner.robot.arm import Arm
from grasp_planner.robot.collision import CollisionModel
from grasp_planner.robot.wrench_source import FROM_EFFORTS
from grasp_planner.spatial import Array

# For each source, in N: the usual limit of contact; the least that is felt; and the bias per m moved.
_SOURCES = {
    "sensor": (10.0, 3.0, 0.0),
    "compensated_sensor": (10.0, 3.0, 0.0),
    "estimate": (10.0, 5.0, 10.0),
    "joint_torques": (10.0, 5.0, 10.0),
    "joint_currents": (25.0, 12.0, 40.0),
    "none": (math.inf, math.inf, 0.0),
}
_SPELL = 0.1  # s
_LIFT, _WEIGHED_LIFT = 0.015, 0.05  # m of a rise in which a load may appear
_CLEAR_OF_SUPPORT = 0.01  # m of a rise, after which an object hangs free
_SHORTEST_WEIGHING, _LONGEST_WEIGHING, _REWEIGHING = 0.1, 1.5, 0.04  # s
_TOUCHING = 0.002  # m from a known body, within which the arm may be pressing on it
_FREE_TRAVEL, _STEADY = 0.01, 1.0  # m over which a force that keeps within this many N is no contact
_OVERLOAD, _USUAL_PAYLOAD = 1.5, 10.0  # a weighing bears so many times the arm's rating, or this many kg
_HEAVIEST = 1000.0  # kg


class Touch:
    """Give it each reading as it arrives. `Servo.step` does the rest. Times are in s, on the servo's clock.

    `contact_force` is the limit in N for a motion that names none, and may be set at any time.
    `least_force` is the lightest touch that this source feels for certain.
    `force` is the contact force that the last step found, and `fault` why the readings cannot be used.
    """

    def __init__(self, arm: Arm, options: ServoOptions, collision: CollisionModel | None) -> None:
        self._arm, self._options, self._collision = arm, options, collision
        source = options.wrench_source
        self.warnings: tuple[str, ...] = ()
        if source in FROM_EFFORTS and not arm.has_inertias:
            source, self.warnings = "none", (f"contact is not felt: {source} needs each link's <inertial>",)
        usual, least, wander = _SOURCES[source]
        self.contact_force, self.least_force = options.contact_force or usual, least
        self._health = SensorHealth(options.wrench_timeout, options.wrench_dead_band > 0)
        self._observer = MomentumObserver(arm, options) if source in FROM_EFFORTS else None
        pinned = residual.new_residual(arm.chain, options.rate, options.max_lag)
        self._state, self._explain = pinned.value, pinned.bind(residual.explain)
        self._state.load[residual.MAX_LOAD] = options.max_unknown_load
        self._state.ranges[...] = np.repeat(options.wrench_range or (math.inf, math.inf), 3)
        if not self._observer:
            is_link = options.wrench_frame in arm.tree.links
            self.locate_sensor(options.wrench_frame if is_link else arm.tool_frame)

        tool, inertia = described_tool(arm, arm.tool_frame)
        is_raw = source == "sensor"
        self._state.inertia[...], self._zero = inertia * is_raw, ToolFilter(tool * is_raw, wander)
        # Its weight is removed, not its inertia.
        self._unmodelled = 0.0 if is_raw or self._observer else tool[0]
        self._payload, self._driver_payload = np.zeros(4), np.zeros(4)
        self._readings: list[list[float]] = []
        self._steps = self._spell_start = 0
        self._time = self._spell_time = self._weighed_at = self._deaf_until = -math.inf
        self._is_zero_due, self._is_free, self._mode = True, True, RESTING
        self._steady: tuple[Array, float] | None = None  # an unexpected force, and how far it has lasted
        self._lift_from: float | None = None  # the height at which a weighing began
        self._hanging_from = 0
        self._weight: Weight | None = None
        self.force = 0.0
        self.fault: Reason | None = None
        self._adopt_model()
        residual.regressors(self._state.history[:1], inertia)  # compiled now, and not in a motion

    # Readings

    def locate_sensor(self, frame: str, X_FS: Array | None = None) -> None:
        """Readings are at `X_FS` in the link `frame`. Raises `InputError` unless that moves with the tool."""
        arm, tree = self._arm, self._arm.tree
        fixed = [link for link in arm.frames if tree.joints_above(link) == tree.joints_above(arm.tool_frame)]
        if frame not in fixed:
            raise InputError(f"wrench_frame must move with the tool: {unknown_name('frame', frame, fixed)}")
        q = np.zeros(len(arm.joint_names))
        X_TS = (
            spatial.invert(arm.tool_pose(q))
            @ arm.frame_pose(frame, q)
            @ (np.eye(4) if X_FS is None else X_FS)
        )
        self._state.to_tool[...] = self._options.wrench_sign * spatial.adjoint_inverse(X_TS).T

    def update_wrench(self, wrench: Sequence[float] | Array, now: float) -> None:
        """Force and moment in N and N·m, as the source gives them. All since the last step are averaged."""
        numbers = wrench.tolist() if isinstance(wrench, np.ndarray) else list(wrench)
        if len(numbers) != 6:
            raise InputError(f"a wrench must be 6 numbers, got {brief(numbers)}")
        if self.least_force < math.inf and not self._observer and self._health.hear(numbers, now):
            self._readings.append(numbers)

    def update_efforts(self, q: Array, v: Array, efforts: Array, now: float, stamp: float = 0.0) -> None:
        """Of all the arm's joints, in its order. They are used if `wrench_source` names them."""
        numbers = efforts.tolist() if np.isfinite([q, v]).all() else [math.nan]
        if self._observer and self._health.hear(numbers, now):
            self._readings.append(self._observer.update(q, v, efforts, stamp or now).tolist())

    @property
    def is_present(self) -> bool:
        """Whether a sensor has been heard."""
        return self._health.is_present

    @property
    def wrench(self) -> Array | None:
        """What the world applies to the tool, at the tool point in the base's axes, as of the last step.

        The tool and the declared payload are removed. It is None with no sensor, or with a `fault`.
        """
        return self._state.external.copy() if self._steps and not self.fault else None

    @property
    def undeclared_weight(self) -> Array:
        """The force of a load that was felt but not declared, in the base's axes."""
        return self._state.load[residual.UNDECLARED] * np.array(self._arm.chain.gravity)

    @property
    def tool(self) -> tuple[float, Array]:
        """The mass in kg that the readings include, as identified so far, and its first moment."""
        return float(self._zero.tool[0]), self._zero.tool[1:].copy()

    @property
    def is_blank(self) -> bool:
        """The arm's own estimate reads all zeros, as Franka's does near a singularity."""
        return self._health.is_blank and self._options.wrench_source == "estimate"

    # The zero and the payload

    def tare(self) -> None:
        """Take the present reading as no contact. Raises `InputError` unless that is safe."""
        if (wrench := self.wrench) is None:
            raise InputError(f"there is no reading to tare: {self.fault or Reason.NO_WRENCH}")
        if not self._is_resting or self._is_near_a_body():
            raise InputError("the arm must be at rest, and clear of everything")
        if (force := math.hypot(*wrench[:3])) > self.least_force:
            self._is_zero_due = True
            raise InputError(
                f"{force:.1f} N may be a contact; it is tared if the next move leaves it the same"
            )
        self._set_zero(self._spell(min(self._steps, round(_SPELL * self._options.rate))))

    def set_payload(self, mass: float, p_TC: ArrayLike = (0, 0, 0)) -> None:
        """Declare what the hand holds: kg, and its centre in the tool's frame. It ends any weighing."""
        try:
            values.check_range(mass := values.as_number(mass), 0, _HEAVIEST)
        except InputError as error:
            raise InputError(f"the payload's mass: {error}") from None
        payload = np.r_[mass, mass * spatial.as_array(p_TC, (3,), "the payload's centre")]
        residual.declare_load(self._state.load, mass - self._payload[0])
        self._end_weighing()
        self._payload, self._is_zero_due = payload, not mass
        self._state.load[residual.MAX_LOAD] = self._options.max_unknown_load
        self._weight = self._weight if mass else None
        self._adopt_model()

    def expect_new_zero(self, until: float, is_payload_removed: bool = False) -> None:
        """The driver is changing what it removes from the readings. Nothing is felt until that time."""
        self._deaf_until = until
        if is_payload_removed and self._options.wrench_source in ("compensated_sensor", "estimate"):
            self._driver_payload = self._payload
            self._adopt_model()

    def start_weighing(self) -> None:
        """Call it with the hand empty, just before it grips. `weight` follows from the lift."""
        self.set_payload(0.0)
        self._is_zero_due, self._hanging_from = False, 0
        too_heavy = _OVERLOAD * min(self._arm.limits.rated_payload, _USUAL_PAYLOAD)
        self._state.load[residual.MAX_LOAD] = max(self._options.max_unknown_load, too_heavy)
        if self._steps:
            self._lift_from = float(self._rows(1)[0, HEIGHT])

    @property
    def weight(self) -> Weight | None:
        """Of what was lifted since `start_weighing`, or None until it has hung free for 0.1 s."""
        if self._lift_from is not None and self._time >= self._weighed_at + _REWEIGHING:
            self._weigh()
        return self._weight

    # For the servo

    def step(
        self, q: Sequence[float], v: Array, now: float, joints_heard_at: float, mode: int, is_sought: bool
    ) -> None:
        """At the measured q and the commanded v. `is_sought` says that a touch is expected."""
        state, readings, health = self._state, self._readings, self._health
        if readings:
            state.reading[...] = readings[0] if len(readings) == 1 else np.mean(readings, axis=0)
            readings.clear()
        if now <= self._time:  # the clock was set back
            state.history[:, TIME] -= self._time - now + 1 / self._options.rate
            self._spell_time = self._weighed_at = self._deaf_until = -math.inf
            health.heard_at = min(health.heard_at, now)
        is_blank = health.is_blank and self.is_blank
        self.fault = health.fault(joints_heard_at, 0 if self._is_resting or is_blank else now - self._time)
        is_first, self._mode = mode == MOVING and self._mode != MOVING, mode
        mode = RESTING if is_first else mode  # a motion's first step shows what was there before it
        lift = 0.0 if is_sought else _LIFT if self._lift_from is None else _WEIGHED_LIFT
        state.q[...], state.v[...], self._time = q, v, now
        margin = self._observer.margin if self._observer else 0.0
        is_deaf = is_blank or now < self._deaf_until or self.fault is not None
        self.force, is_saturated = self._explain(
            self._steps % len(state.history), now, TOUCHING if is_deaf else mode, lift, margin
        )
        self._steps += 1
        if is_saturated:
            self.fault = Reason.SATURATED_WRENCH
        if is_deaf:
            self.force = 0.0
        if is_deaf or is_saturated or is_sought or mode == TOUCHING:
            self._is_free = False
        if not self.fault and not is_blank and (self._steps == 1 or now < self._deaf_until):
            self._start_from_reading()
        elif now >= self._spell_time + _SPELL:
            self._end_spell(now)
        if self._lift_from is not None:
            self._watch_lift(self._lift_from, is_deaf or is_sought or mode == TOUCHING)

    @property
    def _is_resting(self) -> bool:
        return self._mode == RESTING

    def _start_from_reading(self) -> None:
        """With a new sensor, or one that its driver has zeroed. A better zero follows in free motion."""
        if self._steps > 1 or not self._is_near_a_body():
            self._set_zero(self._spell(1))
            self._state.external[...] = 0.0
        self._spell_start, self._spell_time, self._is_zero_due = self._steps, self._time, True

    def _end_spell(self, now: float) -> None:
        count, duration = self._steps - self._spell_start, min(now - self._spell_time, 60.0)
        is_free, self._is_free, self._spell_start, self._spell_time = self._is_free, True, self._steps, now
        is_loaded = self._lift_from is not None or (self._payload[0] and not self._is_zero_due)
        if not is_free or is_loaded or count < 2:
            self._zero.age(duration, 0.0)
            self._steady = None
            return
        spell = self._spell(count)
        self._zero.age(duration, spell.travel)
        if self._zero.is_set and self._zero.learn(spell):
            self._is_zero_due, self._steady = self._is_zero_due and not spell.travel, None
            self._adopt_model(spell)
        elif self._is_zero_due:
            force = self._zero.innovation(spell)[:3]
            first, travel = self._steady or (force, 0.0)
            is_steady = math.dist(force, first) < _STEADY + 2 * math.sqrt(spell.variance[:3].sum())
            self._steady = (first, travel + spell.travel) if is_steady else (force, 0.0)
            if is_steady and travel > _FREE_TRAVEL:
                self._set_zero(spell)

    def _set_zero(self, spell: Spell) -> None:
        self._zero.forget_bias()
        self._zero.learn(spell)
        self._state.load[:2] = self._state.preload[...] = 0.0
        self._steady = None
        self._adopt_model(spell)

    def _adopt_model(self, spell: Spell | None = None) -> None:
        state = self._state
        state.bias[...], state.carried[...] = self._zero.bias, self._zero.tool + self._felt_payload
        state.doubt[:2] = (
            self._unmodelled + self._driver_payload[0],
            2 * self._zero.mass_error * self._zero.is_set,
        )
        if spell:
            state.doubt[2:] = spell.u

    @property
    def _felt_payload(self) -> Array:
        return self._payload - self._driver_payload

    def _spell(self, count: int) -> Spell:
        """Of the last steps, with the declared payload taken out."""
        lag = round(USUAL_LAG * self._options.rate) if not self._is_resting else 0
        rows = self._rows(min(count + lag, self._steps))
        count = min(count, len(rows))
        spell = spell_of(rows[-count:], rows[:count], self._state.inertia, self._state.carried)
        return spell._replace(reading=spell.reading - spell.Y @ self._felt_payload)

    def _rows(self, count: int) -> Array:
        """The newest of the history, oldest first."""
        history = self._state.history
        return history.take(np.arange(self._steps - min(count, len(history)), self._steps), 0, mode="wrap")

    def _is_near_a_body(self) -> bool:
        return bool(self._collision and self._collision.nearest(self._state.q, _TOUCHING))

    def _watch_lift(self, start: float, is_disturbed: bool) -> None:
        history = self._state.history
        is_clear = history[(self._steps - 1) % len(history), HEIGHT] > start + _CLEAR_OF_SUPPORT
        if not self._hanging_from:
            self._hanging_from = self._steps + round(USUAL_LAG * self._options.rate) if is_clear else 0
        elif (
            is_disturbed
            or not is_clear
            or self._steps - self._hanging_from > _LONGEST_WEIGHING * self._options.rate
        ):
            self._end_weighing()

    def _end_weighing(self) -> None:
        if self._lift_from is not None:
            self._weigh()
        self._lift_from = None

    def _weigh(self) -> None:
        count = self._steps - self._hanging_from
        if self._hanging_from and count >= max(_SHORTEST_WEIGHING * self._options.rate, 3):
            rows = self._rows(min(count + math.ceil(LONGEST_LAG * self._options.rate) + 1, self._steps))
            self._weight = weigh(rows, len(rows) - count, self._zero, self._state.inertia)
            self._weighed_at = self._time
