"""One arm's side of taking turns with others. With no `traffic` port, all of it does nothing."""

import itertools
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from grasp_planner import spatial
from grasp_planner.pick_place.execution.ports import Ports
from grasp_planner.pick_place.plan import Follow, Guard
from grasp_planner.pick_place.planner import PickPlanner
from grasp_planner.spatial import Array
from grasp_planner.world.traffic import CELL, Outlook, Turn, cells_of, distinct

_STRETCH = 0.3  # s of a motion, whose space is given back at once
_SAMPLING = 0.004  # s, in which nothing moves more than a small part of a cell
_ASKING_PERIOD = 0.1  # s
_ELBOW_ROOM = 0.4  # m from another arm's hand, within which a goal waits for that to leave
_NEXT_GOAL = 5.0  # s in which an arm that has stopped may be given one


class Turns:
    def __init__(self, planner: PickPlanner, ports: Ports) -> None:
        self._planner = planner
        self._ports = ports
        self._traffic = ports.traffic
        self._arm = planner.robot.arm
        self._stretches: list[
            tuple[int, float, np.ndarray]
        ] = []  # a motion's row, when it ends, and its cells
        self._motions: list[Follow] = []
        self._row = 0

    def look(self) -> Outlook:
        return self._traffic.look(self._arm) if self._traffic else Outlook(0, {})

    def wait_for_room(self, p_W: Array) -> None:
        """While another arm's hand is bound for that point, or has only just stopped there."""
        port, robot, tree = self._ports.arm, self._planner.robot, self._planner.arm.tree
        busy_at = port.read().time
        while self._traffic and (reading := port.read()).time < busy_at + _NEXT_GOAL:
            ends = self._traffic.look(self._arm).ends
            poses = tree.poses({**reading.others, **ends})
            X_WR = spatial.invert(poses[robot.base_frame])
            hands = [(X_WR @ poses[other.flange_frame] @ other.X_FG)[:3, 3] for other in robot.neighbours]
            if np.linalg.norm(np.array(hands) - p_W, axis=1).min() > _ELBOW_ROOM:
                return
            busy_at = reading.time if ends else busy_at
            self._pause(lambda: None)

    def reserve(self, motions: Sequence[Follow], end: Mapping[str, float] | None = None) -> None:
        """For those motions, in turn. `end` has the positions that they leave, by default the arm's alone."""
        if not self._traffic or not motions:
            return
        self._motions, self._stretches = list(motions), []
        for row, step in enumerate(motions):
            self._stretches += self._stretches_of(
                row, step.by_touch.motion if isinstance(step.by_touch, Guard) else step
            )
        robot = self._planner.robot
        end = end or dict(zip(robot.joints, motions[-1].trajectory.end.tolist(), strict=True))
        own = {name: at for name, at in end.items() if name in robot.all_joints}
        self._traffic.reserve(self._arm, self._cells(), own)

    def wait_for(self, step: Follow, while_waiting: Callable[[], None] = lambda: None) -> bool:
        """Until no earlier arm has the space of that motion. False if the reservation has been lost."""
        if not self._traffic:
            return True
        self._row = self._motions.index(step)
        self._stretches = [each for each in self._stretches if each[0] >= self._row]
        rest, entering = self._cells(), self._cells(self._row)
        while (turn := self._traffic.advance(self._arm, rest, entering)) is Turn.WAIT:
            self._pause(while_waiting)
        return turn is Turn.GO

    def note(self, time: float) -> bool:
        """Give back what the motion had swept by that time. False if the reservation has been lost."""
        left = [each for each in self._stretches if each[:2] >= (self._row, time - _STRETCH / 3)]
        if not self._traffic or not left or len(left) == len(self._stretches):
            return True
        self._stretches = left
        return self._traffic.advance(self._arm, self._cells()) is Turn.GO

    def release(self) -> None:
        """With the arm at rest."""
        if self._traffic:
            self._traffic.release(self._arm)

    def _pause(self, meanwhile: Callable[[], None]) -> None:
        until = self._ports.arm.read().time + _ASKING_PERIOD
        while self._ports.arm.read().time < until:
            meanwhile()
            self._ports.hand.wait()

    def _stretches_of(self, row: int, step: Follow) -> list[tuple[int, float, np.ndarray]]:
        world, duration = step.margins.overlay.over(self._ports.surroundings.world), step.trajectory.duration
        collision = self._planner.collision.in_world(world.without(*world.obstacles), step.margins.fingers)
        ends, found = np.linspace(0, duration, int(duration / _STRETCH) + 2), []
        for start, end in itertools.pairwise(ends):
            path = step.trajectory.positions(np.linspace(start, end, int((end - start) / _SAMPLING) + 2))
            found.append((row, float(end), cells_of(collision.swept_points(path, CELL))))
        if step.by_touch or step.contact.stop_at:  # it will not keep to its clock
            return [(row, np.inf, distinct(np.vstack([cells for _, _, cells in found])))]
        return found

    def _cells(self, row: int | None = None) -> np.ndarray:
        return distinct(np.vstack([cells for own, _, cells in self._stretches if row in (None, own)]))
