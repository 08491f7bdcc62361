"""What a gripper is to the layers above it. A new kind of hand implements `Hand` and `HandControl`."""

import xml.etree.ElementTree as ET
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple, Protocol

from grasp_planner.documents import Entry
from grasp_planner.errors import GraspPlannerError
from grasp_planner.options import Options, option
from grasp_planner.spatial import Array
from grasp_planner.world.finger_grip import FingerGrip, Posture, Postures

_AS_OPENED = 0.003  # m


@dataclass(frozen=True, kw_only=True)
class HandOptions(Options):
    empty_width: float = option(0.0008, "Fingers closer than this hold nothing.", unit="m", above=0, high=0.1)
    gripper_timeout: float = option(5.0, "The longest that opening or closing may take.", unit="s", above=0)


class HandReading(NamedTuple):
    time: float  # s
    width: float  # m
    is_busy: bool  # the driver has not finished its last command
    commanded: Posture | None = None  # the last that was asked for through this port
    joints: Array | None = None  # rad, of a hand with fingers

    @property
    def posture(self) -> Posture:
        return self.width if self.joints is None else self.joints


class HandPort(Protocol):
    """A hand's driver. No method may hang."""

    def command(self, width: Posture, force: float) -> None:
        """Start toward a width in m, where zero grips, or a posture. A jaw stalls with `force`, in N."""

    def read(self) -> HandReading: ...

    def wait(self) -> None:
        """Let one period pass, with the arm at rest."""


Fit = Postures
"""How a hand fits an object: a `Grasp`, or a `Hold`."""


class HandError(GraspPlannerError):
    """The hand did not do as it was told."""


class HandControl(ABC):
    """A hand's commands, carried out through its port. Those that wait may raise `HandError`."""

    @abstractmethod
    def start_opening(self, fit: Fit, force: float) -> None:
        """Make ready for the approach, without waiting."""

    @abstractmethod
    def finish_opening(self, fit: Fit, force: float) -> None: ...

    def time_to_open(self, fit: Fit) -> float:
        """The s that it still needs, at its full speed, to be ready for the approach."""
        return 0.0

    @contextmanager
    def approaching(self, fit: Fit, force: float) -> Iterator[Callable[[], None]]:
        """Round a motion that ends at a grasp. Call what it gives as the last straight move begins."""
        yield lambda: None

    @abstractmethod
    def grip(self, fit: Fit, force: float) -> float | None:
        """Take hold. Returns the width at which it holds, or None if it is sure that it holds nothing."""

    def gripped_fingers(self) -> FingerGrip | None:
        """For a hand that has them: how the fingers of the last `grip` came to rest."""
        return None

    def tighten(self, fit: Fit, force: float) -> None:
        """Grip what it holds with another force."""
        self.grip(fit, force)

    def is_slipping(self) -> bool:
        """Whether the grip has begun to give way since `grip` or `holds`. It may yet hold."""
        return False

    @abstractmethod
    def has_lost(self) -> bool:
        """Whether it is sure that what it gripped has gone. Call it each period, after `grip` or `holds`."""

    @abstractmethod
    def holds(self, fit: Fit) -> bool:
        """Whether it holds still, once it is steady. In doubt, it does."""

    @abstractmethod
    def seems_to_hold(self, fit: Fit, reading: HandReading) -> bool:
        """By one reading, which may lie."""


class Hand(ABC):
    """Everything is in the grasp frame G, whose +z approaches."""

    kind: ClassVar[str]
    """Its key in the tables of files, grasp searches, simulated drives and ROS drivers."""
    driver_keys: ClassVar[tuple[str, ...]]
    """Those of its file that a robot's preset may give anew."""
    words_for_miss: ClassVar[str] = "the fingers closed on nothing"

    name: str
    min_force: float  # N
    max_force: float
    X_MG: Array  # M is the frame by which it is mounted
    joint_states_topic: str = "joint_states"  # on which its driver reports its `joints`

    @property
    def joints(self) -> tuple[str, ...]:
        return tuple(self.posture(0.0))

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The least and the greatest position of each of its `joints`."""
        closed, opened = self.posture(0.0), self.posture(self.max_opening)
        return {name: (min(closed[name], opened[name]), max(closed[name], opened[name])) for name in closed}

    @property
    def pressing_force(self) -> float:
        """N with which it may be meant to press on an object, before it grips."""
        return 0.0

    @classmethod
    @abstractmethod
    def read(cls, path: Path) -> "Hand":
        """From its YAML file. `InputError` names the field at fault."""

    @abstractmethod
    def with_driver(self, fields: dict[str, Entry]) -> "Hand":
        """As one robot's driver shows it, by those of `driver_keys` that are among `fields`."""

    @property
    @abstractmethod
    def max_opening(self) -> float:
        """The greatest width, in m."""

    @property
    @abstractmethod
    def friction(self) -> float:
        """On an object of which nothing is known."""

    @abstractmethod
    def mount(self, robot: ET.Element, flange: str, X_FM: Array) -> None:
        """Put its links on the flange of a URDF, in place of any other tool's."""

    @abstractmethod
    def outline(self, width: Posture) -> Array:
        """A few line segments that suggest it, (n, 2, 3)."""

    @abstractmethod
    def posture(self, width: Posture) -> dict[str, float]:
        """The positions of its own joints, which place its links' collision shapes."""

    @abstractmethod
    def boxes(self, opening: float | Array) -> Array:
        """Axis-aligned boxes that enclose it, (n, 2, 3): each one's least and greatest corner."""

    def rigid_boxes(self, opening: float | Array) -> Array:
        """`boxes`, without any part that is meant to be pushed into the object."""
        return self.boxes(opening)

    def posture_in(self, positions: Mapping[str, float]) -> Array | None:
        """`HandReading.joints`, from the positions of its joints."""
        return None

    def is_at(self, posture: Posture, other: Posture) -> bool:
        """Whether the two are the same, but for how well a driver reaches its command."""
        return bool(abs(float(posture) - float(other)) < _AS_OPENED)

    def loosened(self, closed: Posture, opened: Posture, gap: float) -> Posture:
        """On the way from one to the other, where the grip has widened by `gap`, in m."""
        return min(float(opened), float(closed) + gap)

    @abstractmethod
    def control(self, port: HandPort, options: HandOptions) -> HandControl: ...
