"""The physics of each kind of hand."""

from grasp_planner.sim.cup_drive import CupDrive
from grasp_planner.sim.drive import HandDrive
from grasp_planner.sim.finger_drive import FingerDrive
from grasp_planner.sim.jaw_drive import JawDrive

DRIVES: dict[str, type[HandDrive]] = {
    "parallel_jaw": JawDrive,
    "suction_cup": CupDrive,
    "fingers": FingerDrive,
}
