"""Where an arm's driver reports the wrench on its tool, and what that reading means."""

from dataclasses import dataclass

from grasp_planner.documents.shipped import check_ros_name
from grasp_planner.errors import InputError
from grasp_planner.options import Options, option

FROM_EFFORTS = ("joint_torques", "joint_currents")


@dataclass(frozen=True, kw_only=True)
class WrenchSource(Options):
    """An arm whose source never reports is an arm with no sensor."""

    wrench_source: str = option(
        "sensor",
        "A wrist sensor; one whose driver removes the tool's weight; the arm's own estimate; or its efforts.",
        choices=("sensor", "compensated_sensor", "estimate", *FROM_EFFORTS, "none"),
    )
    wrench_topic: str = option(
        "force_torque_sensor_broadcaster/wrench", "Where the `WrenchStamped` is published."
    )
    wrench_frame: str = option(
        "", "The frame of the readings, which moves with the tool. Empty: the one that they name."
    )
    wrench_sign: int = option(
        1, "1 if a reading is what the world applies to the tool, and −1 for the opposite.", low=-1, high=1
    )
    wrench_range: tuple[float, ...] = option(
        (), "The force and the moment at which the sensor saturates.", unit="N, N·m", above=0, length=2
    )
    wrench_dead_band: float = option(0.0, "The force below which the driver reports zero.", unit="N", low=0)
    effort_scale: tuple[float, ...] = option(
        (1.0,), "Torque for each unit of a joint's effort: one number, or one for each joint.", unit="N·m"
    )
    rotor_inertia: tuple[float, ...] = option(
        (), "Of each joint's motor, as its effort includes it. Empty: unknown.", unit="kg·m²", low=0
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ros_name(self.wrench_topic)
        if not self.wrench_sign:
            raise InputError("wrench_sign: expected 1 or -1, got 0")
