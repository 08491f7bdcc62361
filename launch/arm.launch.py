"""world, diff_ik, its watchdog, grasp_scorer and pick_place, beside a real arm's driver."""

from grasp_planner.ros.launching import arm_description


def generate_launch_description():
    return arm_description()
