"""A hand of our own: a thumb and two fingers on a round palm. Each last joint mimics the one before."""

import yaml
from support.floating_hand import inertial

_FINGERS = {"thumb": (0.0, -0.04, 0.0), "left": (0.025, 0.04, 3.14159), "right": (-0.025, 0.04, 3.14159)}
_BONE = 0.045  # m


def _link(name, shape, z):
    collision = f'<collision><origin xyz="0 0 {z}"/><geometry>{shape}</geometry></collision>'
    return f'<link name="{name}">{inertial(0.03, 1e-5)}{collision}</link>'


def _joint(name, parent, origin, axis, ends, more=""):
    return (
        f'<joint name="{name}_joint" type="revolute"><parent link="{parent}"/><child link="{name}"/>'
        f'<origin {origin}/><axis xyz="{axis}"/>{more}'
        f'<limit lower="{ends[0]}" upper="{ends[1]}" effort="2" velocity="4"/></joint>'
    )


def three_fingers(folder, **changes):
    """The path of its file."""
    parts = [_link("palm", '<cylinder radius="0.055" length="0.04"/>', 0.02)]
    bone, along = f'<box size="0.018 0.016 {_BONE - 0.006}"/>', f'xyz="0 0 {_BONE}"'
    for name, (x, y, yaw) in _FINGERS.items():
        mimic = f'<mimic joint="{name}_2_joint" multiplier="0.5"/>'
        parts += [
            f'<link name="{name}_0">{inertial(0.02, 1e-5)}</link>',
            _joint(f"{name}_0", "palm", f'xyz="{x} {y} 0.05" rpy="0 0 {yaw}"', "0 1 0", (-0.6, 0.6)),
            _link(f"{name}_1", bone, _BONE / 2),
            _joint(f"{name}_1", f"{name}_0", 'xyz="0 0 0"', "-1 0 0", (-1.3, 0.7)),
            _link(f"{name}_2", bone, _BONE / 2),
            _joint(f"{name}_2", f"{name}_1", along, "-1 0 0", (-0.3, 1.4)),
            _link(f"{name}_3", '<sphere radius="0.011"/>', 0.02),
            _joint(f"{name}_3", f"{name}_2", along, "-1 0 0", (-0.15, 0.7), mimic),
        ]
    (folder / "three.urdf").write_text(f'<robot name="three">{"".join(parts)}</robot>')
    fields = {
        "joints": [f"{name}_{index}_joint" for name in _FINGERS for index in range(3)],
        "fingertips": [f"{name}_3" for name in _FINGERS],
        "open": [0, -0.7, 0.5] * 3,
        "closed": [0, 0.05, 0.3] * 3,
        "max_torque": 1.5,
        "stiffness": 6,
        "damping": 0.2,
        "max_force": 25,
        "command_topic": "three_controller/commands",
        "model": {"urdf": "three.urdf", "root": "palm"},
    }
    (path := folder / "three.yaml").write_text(yaml.safe_dump(fields | changes))
    return path
