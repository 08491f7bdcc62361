"""One suction cup on a stem. The grasp frame G is at the middle of its relaxed lip, and +z approaches."""

import math
import xml.etree.ElementTree as ET
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np

from grasp_planner import spatial
from grasp_planner.documents import Entry
from grasp_planner.documents.shipped import read_fields
from grasp_planner.mechanics.score_options import ATMOSPHERE, VACUUM_RANGE
from grasp_planner.robot.hands.cup_control import CupControl
from grasp_planner.robot.hands.hand import Hand, HandControl, HandOptions, HandPort
from grasp_planner.robot.hands.reading import MAX_SIZE, read_ros_name
from grasp_planner.robot.urdf.description import add_frame, cut_at_flange
from grasp_planner.spatial import Array
from grasp_planner.world.finger_grip import Posture

LINK = "suction_cup"
VALVE_TYPES = ("set_bool", "set_io", "gripper_command")
SENSOR_TYPES = ("bool", "io_states", "object_detection_status")
MAX_STRAIN = 0.1
"""By which the lip may stretch and still seal (Mahler and others, Dex-Net 3.0)."""
_DIAMETERS = (0.002, 0.5)  # m
_MAX_PIN = 17  # a UR's last digital output
_MAX_CYLINDERS = 100


class Signal(NamedTuple):
    """A ROS service, action or topic, with the `pin` of those that carry many."""

    type: str
    name: str
    pin: int = 0


class Section(NamedTuple):
    """A cylinder about G's z axis, in m."""

    radius: float
    start: float
    end: float


@dataclass(frozen=True, eq=False, kw_only=True)
class SuctionCup(Hand):
    """Its width is its diameter while it has a part, and zero without. Its force is the vacuum's."""

    kind: ClassVar[str] = "suction_cup"
    driver_keys: ClassVar[tuple[str, ...]] = ("valve", "part_present")
    words_for_miss: ClassVar[str] = "the cup did not seal"

    name: str
    radius: float  # m
    vacuum: float  # Pa below the air's pressure
    lip_friction: float
    stroke: float  # m that the lip can be pushed in
    response_time: float  # s
    X_MG: Array
    body: tuple[Section, ...]  # the rigid part, which ends `stroke` behind the lip
    valve: Signal
    part_present: Signal | None = None

    @property
    def max_force(self) -> float:  # type: ignore[override]
        return self.vacuum * math.pi * self.radius**2

    @property
    def min_force(self) -> float:  # type: ignore[override]
        return self.max_force  # a valve is on or off

    @property
    def max_opening(self) -> float:
        return 2 * self.radius

    @property
    def friction(self) -> float:
        return self.lip_friction

    @property
    def pressing_force(self) -> float:
        return self.lip_stiffness * self.stroke

    @property
    def lip_stiffness(self) -> float:
        """N/m of the whole lip, along z."""
        return self.max_force / (self.stroke / 2)

    def posture(self, width: Posture) -> dict[str, float]:
        return {}

    def boxes(self, opening: float | Array) -> Array:
        """The lip's is the last."""
        sections = (*self.body, Section(self.radius, -self.stroke, 0.0))
        corners = np.array([[[-r, -r, start], [r, r, end]] for r, start, end in sections])
        return np.broadcast_to(corners, (*np.shape(opening), *corners.shape)).copy()

    def rigid_boxes(self, opening: float | Array) -> Array:
        return self.boxes(opening)[..., :-1, :, :]

    def outline(self, width: Posture) -> Array:
        angles = np.linspace(0, 2 * np.pi, 13)
        lip = self.radius * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
        return np.vstack([np.stack([lip[:-1], lip[1:]], axis=1), [[[0, 0, 0], [0, 0, -0.04]]]])

    def control(self, port: HandPort, options: HandOptions) -> HandControl:
        return CupControl(port, self.response_time, options, gives_up=self.valve.type == "gripper_command")

    def mount(self, robot: ET.Element, flange: str, X_FM: Array) -> None:
        """The lip is drawn, but has no collision shape: it is meant to be pushed in."""
        cut_at_flange(robot, flange)
        add_frame(robot, LINK, flange, X_FM @ self.X_MG)
        link = robot.findall("link")[-1]
        lip = Section(self.radius, -self.stroke, 0.0)
        for tag, sections in (("visual", (*self.body, lip)), ("collision", self.body)):
            for radius, start, end in sections:
                shape = ET.SubElement(link, tag)
                ET.SubElement(shape, "origin", xyz=f"0 0 {(start + end) / 2}")
                geometry = ET.SubElement(shape, "geometry")
                ET.SubElement(geometry, "cylinder", radius=str(radius), length=str(end - start))

    def with_driver(self, fields: dict[str, Entry]) -> "SuctionCup":
        valve = _read_signal(fields["valve"], VALVE_TYPES) if "valve" in fields else self.valve
        # Another valve means another driver, which has no sensor unless one is named.
        sensor = None if "valve" in fields else self.part_present
        if "part_present" in fields:
            sensor = _read_signal(fields["part_present"], SENSOR_TYPES)
        return replace(self, valve=valve, part_present=sensor)

    @classmethod
    def read(cls, path: Path) -> "SuctionCup":
        optional = ("kind", "friction", "stroke", "response_time", "body", *cls.driver_keys)
        fields = read_fields(path, ("diameter", "vacuum", "length"), optional)

        def number(key: str, default: float, low: float, high: float, unit: str) -> float:
            value = fields[key].number() if key in fields else default
            if not low <= value <= high:
                raise fields[key].error(f"must be from {low:g} to {high:g}{unit}, got {value:g}")
            return value

        diameter = number("diameter", 0.0, *_DIAMETERS, " m")
        stroke = number("stroke", diameter / 3, diameter / 100, 2 * diameter, " m")
        length = number("length", 0.0, 1.5 * stroke, MAX_SIZE, " m")
        cup = cls(
            name=path.stem,
            radius=diameter / 2,
            vacuum=number("vacuum", 0.0, VACUUM_RANGE["low"], ATMOSPHERE, " Pa below the air's pressure"),
            lip_friction=number("friction", 0.5, 0.0, 10.0, ""),
            stroke=stroke,
            response_time=number("response_time", 0.3, 0.01, 3.0, " s"),
            X_MG=spatial.pose([0, 0, length]),
            body=_read_body(fields.get("body"), Section(diameter / 2, -length, -stroke)),
            valve=Signal("set_bool", "suction_cup/set_vacuum"),
        )
        return cup.with_driver(fields)


def _read_body(entry: Entry | None, stem: Section) -> tuple[Section, ...]:
    sections = []
    for item in entry.items(_MAX_CYLINDERS) if entry else ():
        sizes = item.mapping(("diameter", "length"))
        diameter, length = (sizes[key].number(above=0, high=MAX_SIZE) for key in ("diameter", "length"))
        if stem.start + length >= stem.end:
            raise sizes["length"].error("the body must be shorter than the cup's 'length' less its 'stroke'")
        sections.append(Section(diameter / 2, stem.start, stem.start + length))
        stem = stem._replace(start=stem.start + length)
    return (*sections, stem)


def _read_signal(entry: Entry, types: tuple[str, ...]) -> Signal:
    fields = entry.mapping(("type", "name"), ("pin",))
    kind = fields["type"].choice(types, "type")
    if (kind in ("set_io", "io_states")) != ("pin" in fields):
        raise entry.error(f"{kind} takes no 'pin'" if "pin" in fields else f"{kind} needs a 'pin'")
    return Signal(
        kind, read_ros_name(fields["name"]), fields["pin"].integer(0, _MAX_PIN) if "pin" in fields else 0
    )
