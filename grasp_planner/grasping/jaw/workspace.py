"""A workspace, with what a jaw's pads meet in it."""

from grasp_planner.grasping.clearance import sweep
from grasp_planner.grasping.clearance.blocks import Mask
from grasp_planner.grasping.jaw.pads import Pad, Patches, close_pads
from grasp_planner.grasping.workspace import GraspSpace
from grasp_planner.robot.hands.jaw import Gripper
from grasp_planner.spatial import Array

_SQUEEZE = 0.001  # m by which the closed fingers' boxes may overlap the object
_CLOUD_SOFTENING = 2.0  # of the pads' compliance, so that a patch is more than one noisy point


class JawWorkspace(GraspSpace):
    def __init__(self, space: GraspSpace, gripper: Gripper) -> None:
        vars(self).update(vars(space))
        compliance = self.options.pad_compliance * (_CLOUD_SOFTENING if self.is_cloud else 1)
        self.gripper, self.pad = gripper, Pad(gripper.pad_size[0] / 2, gripper.pad_size[1] / 2, compliance)

    def close(self, frames: Array, openings: Array, widths: Array) -> Patches:
        """`widths` are estimates, which say how far the pads will have advanced."""
        return close_pads(
            frames, openings, self.gripper.pad_advance(widths), self.pad, self.blocks, self.spacing
        )

    def only_pads_touch(self, frames: Array, widths: Array) -> Mask:
        hands = self.hands_at(widths)
        return sweep.room_among_points(frames, hands, self.blocks, -_SQUEEZE, -_SQUEEZE, -_SQUEEZE, 0.0) >= 0
