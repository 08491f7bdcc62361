"""The preset that a checkup suggests."""

import warnings
from pathlib import Path
from typing import Any

import yaml

from grasp_planner import spatial
from grasp_planner.documents.shipped import shipped_names
from grasp_planner.robot.checkup.report import Checkup
from grasp_planner.robot.moveit.folder import MoveItConfig
from grasp_planner.robot.presets import Driver
from grasp_planner.robot.sources import Sources
from grasp_planner.values import plain_name

_FILL_IN = "FILL_IN"
_ADVICE = "# Check the joints' order and the driver's settings against your controller's.\n"


def starting_preset(checkup: Checkup) -> str:
    """YAML for `load_robot`, which refuses it until each FILL_IN is replaced."""
    assert checkup.home is not None
    names, sources = [joint.name for joint in checkup.joints], checkup.sources
    driver: dict[str, Any] = {"output": Driver.output}
    joints = names
    if sources.moveit_config and (found := MoveItConfig(sources.moveit_config).controller(names)):
        driver, joints = {"output": "trajectory", "command_topic": f"{found[0]}/joint_trajectory"}, found[1]
    order = [names.index(name) for name in joints]
    if not any(checkup.limits["max_acceleration"]):
        driver["max_acceleration"] = Driver.max_acceleration[0]
    for key in ("max_velocity", "min_position", "max_position"):
        if None in (column := checkup.limits[key]):
            driver[key] = [_FILL_IN if column[i] is None else column[i] for i in order]
    preset = {
        "version": 1,
        "joints": joints,
        "base_frame": checkup.base_frame,
        "flange_frame": checkup.flange_frame,
        "home": checkup.home[order].tolist(),
        "driver": driver,
        **_files(sources),
    }
    if checkup.choices.gripper:
        preset["gripper"] = _gripper(checkup)
    return _ADVICE + yaml.safe_dump(preset, sort_keys=False, default_flow_style=None, width=100)


def _files(sources: Sources) -> dict[str, Any]:
    model = {
        "urdf": _full(sources.urdf),
        "arguments": dict(sources.arguments),
        "package_dirs": [_full(folder) for folder in sources.package_dirs],
    }
    files: dict[str, Any] = {"model": {key: value for key, value in model.items() if value}}
    files |= {key: _full(getattr(sources, key)) for key in ("srdf", "joint_limits", "moveit_config")}
    return {key: value for key, value in files.items() if value}


def _gripper(checkup: Checkup) -> str | dict[str, Any]:
    given = checkup.choices.gripper
    name = plain_name(given) if plain_name(given) in shipped_names("gripper") else _full(Path(given))
    mount: dict[str, Any] = {"rpy": _FILL_IN}
    if checkup.X_FM is not None:
        with warnings.catch_warnings(action="ignore"):  # at gimbal lock, any of the equal angles will do
            parts = {"position": checkup.X_FM[:3, 3], "rpy": spatial.rpy_from_rotation(checkup.X_FM[:3, :3])}
        mount = {key: (part.round(8) + 0.0).tolist() for key, part in parts.items() if part.round(8).any()}
    if checkup.gripper_joint:
        mount["joint"] = checkup.gripper_joint
    return {"name": name, **mount} if mount else name


def _full(path: Path | None) -> str:
    return str(path.expanduser().absolute()) if path else ""
