"""A servo on the simulator, with its wrist sensor or its joint efforts, for tests and benchmarks of touch."""

import functools
from collections import deque

import numpy as np
from support.arms import preset_arm

from grasp_planner import spatial
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.motion import Servo, ServoOptions, Trajectory
from grasp_planner.motion.following.validation import admit
from grasp_planner.motion.touch.contact import USUAL_POLICY
from grasp_planner.robot import load_robot
from grasp_planner.sim import ForceSensor, Scene, SceneObject, Simulator

# Of joint efforts: noise and friction as shares of the effort limit, and the error of the gain.
EFFORT_FAULTS = {"joint_torques": (0.001, 0.003, 0.02), "joint_currents": (0.004, 0.02, 0.05)}
DOWN = np.array([0, 0, -1.0])


@functools.cache
def robot_and_arm(name):
    robot = load_robot(name)
    return robot, preset_arm(name, max_acceleration=robot.driver.max_acceleration)[0]


def home_point(name):
    robot, arm = robot_and_arm(name)
    return arm.tool_pose(robot.home)[:3, 3]


def slab(name, depth):
    """A fixture whose top is `depth` below the tool point at home."""
    return Obstacle("slab", Box([0.3, 0.3, 0.1]), spatial.pose(home_point(name) + (depth + 0.05) * DOWN))


def block_scene(name, mass, offset=0.0):
    """A block between the open fingers, on a slab. Its centre is `offset` across the closing axis."""
    robot, arm = robot_and_arm(name)
    X_WO = arm.tool_pose(robot.home) @ spatial.pose([offset, 0, 0.01])
    block = SceneObject("block", Box([0.06, 0.04, 0.06]), mass, friction=1.0, X_WO=X_WO)
    return Scene((slab(name, 0.04),), objects=(block,))


class TouchCell:
    """`forces` has the true contact force at each step, and `speeds` the tool's commanded speed."""

    def __init__(self, name, scene, seed=0, sensor=None, collision=None, width=0.0, **options):
        self.robot, self.arm = robot_and_arm(name)
        sensor = sensor or ForceSensor()
        self.sim = Simulator(self.robot, scene, seed, sensor)
        self.sim.reset(seed, width=width)
        self.servo = Servo(self.arm, ServoOptions(wrench_range=sensor.range, **options), collision)
        self.touch, self.dt, self.held = self.servo.touch, 1 / self.servo.options.rate, ""
        self._rng, self._late = np.random.default_rng(seed), deque(maxlen=1)
        self._gains = self._rng.uniform(-1, 1, len(self.robot.joints))
        self.forces, self.speeds = [], []
        self.run(0.3)

    @property
    def q(self):
        return self.sim.joint_state().position

    @property
    def point(self):
        return self.arm.tool_pose(self.q)[:3, 3]

    def step(self):
        sim, servo, (q, v) = self.sim, self.servo, self.sim.joint_state()
        servo.update_joints(self.arm.joint_names, q, sim.time)
        if faults := EFFORT_FAULTS.get(servo.options.wrench_source):
            noise, friction, gain = faults
            errors = noise * self._rng.normal(size=len(q)) + friction * np.tanh(v / 0.01)
            efforts = sim.joint_efforts() * (1 + gain * self._gains) + errors * self.arm.limits.torque
            self.touch.update_efforts(q, v, efforts, sim.time)
        elif (wrench := sim.wrench()) is not None:
            self.touch.update_wrench(wrench, sim.time)
        command = servo.step(sim.time)
        if servo.last_error:
            raise servo.last_error
        if command and servo.options.output == "velocity":
            sim.command_velocity(command.velocity)
        elif command:
            sim.command_position(command.position)
        sim.step(self.dt)
        self.forces.append(float(np.linalg.norm(sim.contact_force(self.held))))
        self.speeds.append(
            float(np.linalg.norm(self.arm.jacobian(q)[:3] @ command.velocity)) if command else 0.0
        )

    def run(self, duration, send=lambda now: None, until=lambda: False):
        self.forces, self.speeds = [], []
        for _ in range(round(duration / self.dt)):
            send(self.sim.time)
            self.step()
            if until():
                break
        return self.servo.status

    def line(self, offset, speed, ramp=0.1):
        """A straight move of the tool, at that speed but for the ramps at its ends."""
        duration = np.linalg.norm(offset) / speed + ramp
        times = np.linspace(0, duration, min(int(duration / 0.01), 300) + 2)
        rates = np.minimum(np.minimum(times, duration - times) / ramp, 1.0)
        shares = np.r_[0, np.cumsum(rates[1:] + rates[:-1])]
        X_WG, path = self.arm.tool_pose(self.q), [self.q]
        for share in shares[1:] / shares[-1]:
            q, target = path[-1], spatial.pose(X_WG[:3, 3] + share * np.asarray(offset), X_WG[:3, :3])
            for _ in range(3):
                q = q + np.linalg.pinv(self.arm.jacobian(q)) @ spatial.pose_error(
                    self.arm.tool_pose(q), target
                )
            path.append(q)
        return Trajectory(times, path)

    def follow(self, trajectory, contact=USUAL_POLICY, each=lambda now: None):
        servo = self.servo
        admitted = admit(trajectory, self.q, self.arm, servo.options, servo.collision, True, contact)
        running = servo.follow(admitted, self.sim.time)
        self.run(trajectory.duration * running.slowdown + 20, each, until=lambda: running.is_done)
        return running

    def grip(self):
        self.sim.command_gripper(0.0)
        self.run(0.1)
        self.run(2.0, until=lambda: abs(self.sim.gripper_speed) < 0.002)
        self.held = "block"


def press(name, seed, stiffness, compliance):
    """Closed fingers press on a pad of that stiffness in N/m, or on the bare slab if it is infinite.

    Returns the time from first touch until the force keeps within 15% of what is wanted, and its peak.
    """
    cell = TouchCell(name, Scene((slab(name, 0.04),) if stiffness == np.inf else ()), seed)
    body, top, forces = cell.sim.model.body(cell.robot.flange_frame).id, cell.point[2] - 0.005, []

    def send(now):
        spring = 0.0 if stiffness == np.inf else stiffness * max(top - cell.point[2], 0.0)
        cell.sim.data.xfrc_applied[body, 2] = spring
        forces.append(spring or cell.sim.contact_force()[2])
        cell.servo.command_compliant(compliance, now)

    cell.run(20.0, send, until=lambda: forces[-1] > 0)
    forces.clear()
    cell.run(1.5, send)
    wanted = -compliance.wrench[2]
    return (np.flatnonzero(np.abs(np.array(forces) - wanted) > 0.15 * wanted)[-1] + 1) * cell.dt, max(forces)
