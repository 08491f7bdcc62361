"""What `plan` is told of its file. This module is light, so that `--help` can read it."""

from dataclasses import dataclass

from grasp_planner.options import Options, option


@dataclass(frozen=True, kw_only=True)
class Subject(Options):
    mass: float | None = option(None, "The object's mass. Unset: see --density-range.", unit="kg", above=0)
    center_of_mass: tuple[float, ...] = option(
        (), "In the file's frame. Unset: from the shape.", unit="m", length=3
    )
    units: str = option("m", "Of the file.", choices=("m", "cm", "mm", "in"))
    on_table: bool = option(False, "The object rests on a table at its lowest z.")
    tabletop: bool | None = option(None, "The cloud shows a table with things on it. Unset: detect it.")
    object_index: int = option(0, "Which thing on the tabletop; 0 is the largest.", low=0)
    any_object: bool = option(False, "Plan over the whole heap, and prefer what lies on top.")
    viewpoint: tuple[float, ...] = option(
        (),
        "Where the camera was, in the file's frame. Unset: the file's, else the origin.",
        unit="m",
        length=3,
    )
    box: tuple[float, ...] = option(
        (),
        "Two opposite corners, in the file's frame: round the one to grasp, or with --any-object the heap.",
        unit="m",
        length=6,
    )
    mask: str = option("", "A picture of the same pixels, not black on the one to grasp.")
    intrinsics: tuple[float, ...] = option(
        (), "Of a depth image: FX FY CX CY.", unit="pixels", length=4, above=0
    )
    camera_info: str = option("", "Instead, a CameraInfo as YAML. Its distortion is undone.")
    rectified: bool = option(False, "Ignore that distortion, since the image has none left.")
    depth_scale: float | None = option(
        None, "The image's unit. Unset: 0.001 for integers, and else 1.", unit="m", above=0
    )
    color: str = option("", "A colour image of the same pixels, which helps to find flat things.")
    empty: str = option("", "A depth image from the same place, with no objects.")
    fingers: int | None = option(
        None, "Instead, print sets of this many fingertips as a file for `score`.", low=3, high=5
    )
