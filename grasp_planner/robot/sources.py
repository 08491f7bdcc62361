"""The files that a robot comes with, and what they add to its preset."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from grasp_planner.documents import Entry
from grasp_planner.errors import InputError
from grasp_planner.robot.limits import USUAL_JERK_TIME, LimitOptions, position_range
from grasp_planner.robot.moveit.folder import MoveItConfig
from grasp_planner.robot.moveit.joint_limits import read_joint_limits
from grasp_planner.robot.moveit.srdf import Srdf
from grasp_planner.robot.urdf.description import UrdfFile, read_urdf_file
from grasp_planner.robot.urdf.tree import LinkTree

SOURCE_KEYS = ("model", "srdf", "joint_limits", "moveit_config")


@dataclass(frozen=True)
class Sources:
    """`arguments` and `package_dirs` serve the xacro of the URDF and of the SRDF alike."""

    urdf: Path | None = None
    srdf: Path | None = None
    joint_limits: Path | None = None
    moveit_config: Path | None = None
    arguments: Mapping[str, str] = field(default_factory=dict)
    package_dirs: tuple[Path, ...] = ()
    distribution: str = ""

    @classmethod
    def read(cls, fields: dict[str, Entry]) -> "Sources":
        """From a preset's `SOURCE_KEYS`."""
        model = {}
        if "model" in fields:
            keys = ("urdf", "distribution", "arguments", "package_dirs")
            model = fields["model"].mapping(() if "moveit_config" in fields else keys[:1], keys)
        urdf = read_urdf_file(model) if "urdf" in model else None
        arguments = model["arguments"].named() if "arguments" in model else {}
        folders = model["package_dirs"].items() if "package_dirs" in model else []
        srdf, limits, config = (
            fields[k].path().expanduser() if k in fields else None for k in SOURCE_KEYS[1:]
        )
        return cls(
            urdf.path if urdf else None,
            srdf,
            limits,
            config,
            {name: value.text() if value.raw else "" for name, value in arguments.items()},
            tuple(folder.path() for folder in folders),
            urdf.distribution if urdf else "",
        )

    def completed(self) -> "Sources":
        """With the files of `moveit_config` wherever none is given."""
        if self.moveit_config is None:
            return self
        config = MoveItConfig(self.moveit_config, self.package_dirs)
        urdf, arguments = (self.urdf, {}) if self.urdf else config.urdf()
        return replace(
            self,
            urdf=urdf,
            srdf=self.srdf or config.srdf(),
            joint_limits=self.joint_limits or config.joint_limits(),
            arguments={**arguments, **self.arguments},
        )

    @functools.cached_property
    def model(self) -> UrdfFile | None:
        arguments = tuple(self.arguments.items())
        return UrdfFile(self.urdf, self.distribution, arguments, self.package_dirs) if self.urdf else None

    def semantics(self) -> Srdf | None:
        return Srdf(self.srdf, self.arguments, self.package_dirs) if self.srdf else None

    def limits(
        self, joints: Sequence[str], given: Mapping[str, Sequence[float]]
    ) -> dict[str, Sequence[float]]:
        """The fields of `LimitOptions` that `joint_limits` states, with `given` over them.

        A joint that the file leaves out keeps the URDF's limit, or the default.
        """
        stated = read_joint_limits(self.joint_limits, joints) if self.joint_limits else {}
        limits = dict(given)
        for key, column in stated.items():
            if key not in limits:
                usual: list = self._usual(key, joints, limits) if None in column else column
                limits[key] = tuple(b if a is None else a for a, b in zip(column, usual, strict=True))
        return limits

    def _usual(self, key: str, joints: Sequence[str], limits: Mapping[str, Sequence[float]]) -> list:
        acceleration = np.resize(limits.get("max_acceleration", LimitOptions().max_acceleration), len(joints))
        if key in ("max_acceleration", "max_jerk"):
            return (acceleration * (2 / USUAL_JERK_TIME if key == "max_jerk" else 1)).tolist()
        model = self.model
        known = LinkTree(model.text).joints if model else {}
        if not known.keys() >= set(joints):
            raise InputError(f"{self.joint_limits}: only some joints have a {key}; give a model for the rest")
        if key != "max_velocity":
            return [position_range(known[name])[key == "max_position"] for name in joints]
        return [known[name].limit.get("velocity") or math.nan for name in joints]
