"""Works the hand, and keeps the world true as it grips, releases and loses things."""

import dataclasses

import numpy as np

from grasp_planner.pick_place.execution.ports import Ports
from grasp_planner.pick_place.goal import Goal
from grasp_planner.pick_place.outcome import Outcome, Stop
from grasp_planner.pick_place.plan import Grip, Release
from grasp_planner.pick_place.planner import PickPlanner
from grasp_planner.pick_place.skills.hand import blind_grip
from grasp_planner.robot.hands import HandError
from grasp_planner.world import Body
from grasp_planner.world.edit import HAND, Edit
from grasp_planner.world.finger_grip import Posture, Postures

EMPTY_HAND = Edit(clear=frozenset([HAND]))
_TURNED = 0.003  # m by which a held object's width may change
_LET_GO = 0.005  # m by which a jaw must open
_UNMOVED, _DEAD_TIME = 0.001, 1.0  # m and s: a slow driver's fingers may not have started yet


class _Opening(Postures):
    """How a release fits, whatever is held."""

    def __init__(self, held: Body | None, posture: Posture) -> None:
        self.width, self._posture, self.fingers = held.holding.width if held else 0.0, posture, None
        self.opening = np.inf if np.ndim(posture) else float(posture)

    @property
    def open_posture(self) -> Posture:
        return self._posture


class Holding:
    def __init__(self, planner: PickPlanner, ports: Ports) -> None:
        self._planner, (self._arm, self._port, self._surroundings, _) = planner, ports
        self.control = planner.gripper.control(ports.hand, planner.options)
        self.safety_factor = planner.options.safety_factor

    @property
    def held(self) -> Body | None:
        return self._surroundings.world.held

    def notice_emptied_hand(self) -> None:
        """Someone may have opened the gripper since the last goal."""
        if self.held and self.held.hold and not self.control.holds(self.held.hold):
            self._empty(EMPTY_HAND)

    def notice_unknown_hold(self, max_force: float) -> None:
        """Before the hand opens: if it may hold something that the world does not know of, find out.

        It does so by closing with `max_force`, in N, since less could drop what it holds.
        """
        hand, reading = self._planner.gripper, self._port.read()
        openings = (hand.max_opening, reading.commanded) if hand.joints else ()
        is_open = any(
            each is not None and np.any(each) and hand.is_at(reading.posture, each) for each in openings
        )
        if self.held or is_open or reading.width <= self._planner.options.empty_width:
            return
        state = self._planner.state(self._surroundings.world, self._arm.read().q, reading.posture)
        self.grip(blind_grip(self._planner.context(state, Goal()), max_force))

    def check(self, phase: str, is_last_look: bool = False) -> None:
        """Raises `Stop` if the object has gone."""
        held = self.held
        if (
            held
            and held.hold
            and (not self.control.holds(held.hold) if is_last_look else self.control.has_lost())
        ):
            self._empty(EMPTY_HAND)
            raise Stop(Outcome.DROPPED, f"the object fell during {phase}")

    def grip(self, step: Grip) -> bool:
        """Whether the hand then holds something."""
        hold, world = step.held.holding, self._surroundings.world
        names = {body.name for body in step.taken}
        lying = tuple(body for body in world.obstacles if body.name in names)
        # From here on, a cancel may leave it holding.
        self._surroundings.edit(dataclasses.replace(step, taken=lying).effect)
        put_back, before = dataclasses.replace(EMPTY_HAND, add=lying), self._port.read()
        try:
            width = self.control.grip(hold, hold.grip_force)
            if not hold.contacts and width is not None and abs(width - before.width) < _UNMOVED:
                while self._port.read().time < before.time + _DEAD_TIME:
                    self._port.wait()
                width = self.control.grip(hold, hold.grip_force)
        except HandError:
            self._surroundings.edit(put_back)
            raise
        if width is None:
            self._surroundings.edit(put_back)
            return False
        held = dataclasses.replace(
            step.held, hold=dataclasses.replace(hold, width=width, fingers=self.control.gripped_fingers())
        )
        self._surroundings.edit(Edit(add=(held,)))
        return True

    def squeeze(self, force: float, wait: bool = True) -> None:
        """Grip what it holds with another force, in N on each pad."""
        if (held := self.held) is None:
            return
        self.update(dataclasses.replace(held, hold=dataclasses.replace(held.holding, grip_force=force)))
        if wait:
            self.control.tighten(held.holding, force)
        else:
            self._port.command(held.holding.squeeze(force), force)

    def update(self, held: Body) -> None:
        """With what has been learnt of the object."""
        self._surroundings.edit(Edit(add=(held,)))

    def check_unmoved(self) -> None:
        """Raises `Stop` if the fingers show that the object has turned between them."""
        if not ((held := self.held) and held.holding.contacts and self._planner.gripper.joints):
            return
        if (change := abs(self._port.read().width - held.holding.width)) > _TURNED:
            words = f"the object has turned in the fingers, which moved {change * 1000:.0f} mm"
            raise Stop(Outcome.NOT_SEATED, words)

    def release(self, step: Release) -> None:
        held = self.held
        if held is None and step.X_WO is not None:
            raise Stop(Outcome.DROPPED, "the held object was removed from the world")
        force = held.holding.grip_force if held else self._planner.gripper.min_force
        fit, closed = _Opening(held, step.opening), self._port.read().width
        self.control.start_opening(fit, force)
        try:
            self.control.finish_opening(fit, force)
        except Stop as stop:
            if stop.outcome is Outcome.CANCELED:  # the fingers go on opening
                self._empty(step.effect)
            raise
        except HandError:  # a neighbour may keep a jaw from opening fully
            if not held or held.holding.fingers or self._port.read().width < closed + _LET_GO:
                raise
        self._empty(step.effect)

    def _empty(self, edit: Edit) -> None:
        self._surroundings.edit(edit)
        self._arm.set_payload(0.0, np.zeros(3))
