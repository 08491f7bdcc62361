"""Frames of a live camera, each with where the arm was. M is the link that carries the camera."""

import contextlib

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.perception.calibration import Calibration, RobotSurface, Sighting, calibrate
from grasp_planner.robot import RobotPreset
from grasp_planner.ros.convert.views import Frame
from grasp_planner.ros.runtime.frames import Frames


class Sightings:
    """Raises `InputError` unless the camera is fixed to the base or to the flange."""

    def __init__(self, robot: RobotPreset, urdf: str, frames: Frames, optical_frame: str) -> None:
        self._frames, top = frames, frames.rigid_chain(optical_frame)[-1]
        mounts = [f for f in (robot.base_frame, robot.flange_frame) if frames.rigid_chain(f)[-1] == top]
        if not mounts:
            raise InputError(f"no static transforms join {optical_frame} to the arm's base or its flange")
        self.mount, self.X_MC = mounts[0], frames.lookup(mounts[0], optical_frame)
        # A visual mesh is usually nearer to the real arm, but it may be missing.
        self._seen: dict[RobotSurface, list[Sighting]] = {RobotSurface(urdf, "collision"): []}
        with contextlib.suppress(InputError):
            self._seen[RobotSurface(urdf, "visual")] = []

    def add(self, frame: Frame) -> None:
        def pose_of(link: str) -> spatial.Array:
            return self._frames.lookup(self.mount, link, frame.header.stamp)

        for surface, sightings in self._seen.items():
            sightings.append(Sighting(frame.view, surface.at(pose_of)))

    def calibration(self) -> Calibration:
        """By the kind of shape that fits best."""
        found = (calibrate(sightings, self.X_MC) for sightings in self._seen.values())
        return min(found, key=lambda each: (bool(each.doubt), each.residual))
