"""Grippers as their drivers' sources describe them. There is always a block between the fingers."""

import math

import numpy as np
from control_msgs.action import GripperCommand, ParallelGripperCommand
from franka_msgs.action import Grasp, Move
from rclpy.action import ActionServer
from rclpy.callback_groups import ReentrantCallbackGroup

BLOCK = 0.05  # m


class Fingers:
    """`force` is what the block feels. `grips` has the arm's joints at each command, and if it closed."""

    def __init__(self, driver, real):
        self.driver, self.real = driver, real
        self.width = self._target = real.opening
        self.grips, self._squeeze, self._starts_at = [], 0.0, 0.0

    @property
    def position(self):
        return float(np.interp(self.width, self.real.widths, self.real.positions))

    @property
    def force(self):
        return self._squeeze if self.width == BLOCK else 0.0

    def advance(self, dt):
        if self.driver.now >= self._starts_at:
            self.width += np.clip(max(self._target, BLOCK) - self.width, -0.1 * dt, 0.1 * dt)
            self.width = BLOCK if abs(self.width - BLOCK) < 1e-9 else self.width

    def _go(self, width, force, dead_time=0.0):
        self.driver.require(0 <= width <= self.real.opening + 1e-9, "keep within the gripper's stroke")
        self._target, self._squeeze, self._starts_at = width, force, self.driver.now + dead_time
        self.grips.append((self.driver.q, width < BLOCK))

    def _has_stopped(self):
        return math.isclose(self.width, max(self._target, BLOCK))

    def _serve(self, kind, name, execute):
        return ActionServer(self.driver, kind, name, execute, callback_group=ReentrantCallbackGroup())


class Robotiq(Fingers):
    """Its driver reports no velocity, so every move succeeds as stalled, before the fingers have started."""

    def serve(self):
        self._server = self._serve(ParallelGripperCommand, self.real.action, self._command)

    async def _command(self, handle):
        real = self.real
        (position,) = handle.request.command.position
        (effort,) = handle.request.command.effort
        self.driver.require(0 <= position <= max(real.positions), "keep within the gripper's stroke")
        self.driver.require(0 <= effort <= real.top_effort, "keep within the gripper's efforts")
        force = 235.0 if real.ignores_force else np.interp(effort, (0, real.top_effort), (20, 235))
        self._go(np.interp(position, real.positions[::-1], real.widths[::-1]), force, dead_time=0.25)
        answers_at = self.driver.now + real.stall_timeout
        await self.driver.until(lambda: self.driver.now >= answers_at)
        handle.succeed()
        return ParallelGripperCommand.Result(stalled=True)


class FrankaHand(Fingers):
    """A grasp that ends outside its tolerance fails, and the hand stops squeezing."""

    def serve(self):
        prefix = self.real.action.rpartition("/")[0]
        self._servers = [
            self._serve(GripperCommand, self.real.action, self._command),
            self._serve(Grasp, f"{prefix}/grasp", self._grasp),
            self._serve(Move, f"{prefix}/move", self._move),
        ]

    async def _command(self, handle):
        width, force = 2 * handle.request.command.position, handle.request.command.max_effort
        is_done = await (self._close(width, force, 0.005, 0.005) if width < self.width else self._open(width))
        (handle.succeed if is_done else handle.abort)()
        return GripperCommand.Result(reached_goal=is_done)

    async def _grasp(self, handle):
        goal = handle.request
        is_done = await self._close(goal.width, goal.force, goal.epsilon.inner, goal.epsilon.outer)
        (handle.succeed if is_done else handle.abort)()
        return Grasp.Result(success=is_done)

    async def _move(self, handle):
        self.driver.require(0 < handle.request.speed <= 0.1, "keep to the hand's speed")
        await self._open(handle.request.width)
        handle.succeed()
        return Move.Result(success=True)

    async def _open(self, width):
        self._go(width, 0.0)
        await self.driver.until(self._has_stopped)
        return True

    async def _close(self, width, force, inner, outer):
        self.driver.require(not self.force, "no second grasp while it holds")
        self.driver.require(30 <= force <= 70, "keep within the gripper's efforts")
        self._go(0.0, force)
        await self.driver.until(self._has_stopped)
        self._squeeze *= bool(width - inner < self.width < width + outer)
        return self._squeeze > 0
