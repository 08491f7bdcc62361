"""`grasp-planner plan`: parallel-jaw grasps on a mesh or a point cloud."""

import argparse
import json
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from grasp_planner.cli.flags import add_options, read_options
from grasp_planner.errors import InputError
from grasp_planner.grasping import PlanOptions
from grasp_planner.options import Options, option

if TYPE_CHECKING:
    from grasp_planner.geometry import Obstacle, Surface
    from grasp_planner.grasping import Grasp, GraspPlan
    from grasp_planner.spatial import Array

_TABLETOP_APPROACH = 1.0  # rad: a camera has not seen what a flatter approach would pass through


@dataclass(frozen=True, kw_only=True)
class _Subject(Options):
    mass: float = option(1.0, "The object's mass.", unit="kg", above=0)
    center_of_mass: tuple[float, ...] = option(
        (), "In the file's frame. Unset: from the shape.", unit="m", length=3
    )
    units: str = option("m", "Of the file.", choices=("m", "cm", "mm"))
    on_table: bool = option(False, "The object rests on a table at its lowest z.")
    tabletop: bool | None = option(None, "The cloud shows a table with things on it. Unset: detect it.")
    object_index: int = option(0, "Which thing on the tabletop; 0 is the largest.", low=0)
    fingers: int | None = option(
        None, "Instead, print sets of this many fingertips as a file for `score`.", low=3, high=5
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("object", metavar="OBJECT", help="an STL, OBJ, PLY or PCD file")
    parser.add_argument("--mass", required=True, metavar="KG", help="The object's mass.")
    parser.add_argument(
        "--gripper", default="panda", help="panda, robotiq_2f85, suction_cup or a YAML file. (default panda)"
    )
    add_options(
        parser, _Subject, ("units", "center_of_mass", "on_table", "tabletop", "object_index", "fingers")
    )
    add_options(parser, PlanOptions)
    parser.add_argument("--json", action="store_true", help="Print one JSON object and nothing else.")
    parser.add_argument("--plot", metavar="FILE", help="Draw the grasps, as PNG, SVG or PDF.")


def run(args: argparse.Namespace) -> int:
    from grasp_planner import spatial
    from grasp_planner.geometry import Obstacle, load_surface
    from grasp_planner.grasping import plan_grasps
    from grasp_planner.mechanics import Load
    from grasp_planner.robot.hands import load_gripper

    subject, options = read_options(args, _Subject), read_options(args, PlanOptions)
    gripper = load_gripper(args.gripper)
    whole = load_surface(args.object, subject.units)
    surface, X_WO, obstacles, notes = _set_scene(whole, subject)
    if surface is not whole:
        options = read_options(args, PlanOptions, PlanOptions(approach_angle=_TABLETOP_APPROACH))
    load = Load(subject.mass, subject.center_of_mass or _body(surface).center_of_mass, X_WO[:3, :3])
    if subject.fingers:
        return _print_fingertips(surface, subject, options, load.center_of_mass, X_WO)

    plan = plan_grasps(
        surface, gripper, load.mass, X_WO, obstacles, options, center_of_mass=load.center_of_mass
    )
    plan.warnings[:0] = notes
    if args.plot:
        from grasp_planner.plots.grasps import plot_plan

        placed = [Obstacle(o.name, o.shape, spatial.invert(X_WO) @ o.X_WO) for o in obstacles]
        plot_plan(args.plot, surface, plan, gripper, load, placed)
    if args.json:
        print(json.dumps(_as_json(plan), allow_nan=False))
    else:
        _print_table(plan)
    return 0 if plan.grasps else 1


def _set_scene(whole: "Surface", subject: _Subject) -> tuple["Surface", "Array", list["Obstacle"], list[str]]:
    """The object, its file's frame in a world whose z is up, the obstacles, and notes for the user."""
    from grasp_planner import spatial
    from grasp_planner.geometry import Box, Obstacle, PointCloud, split_tabletop
    from grasp_planner.geometry.tabletop import detect_tabletop

    scene = None
    if isinstance(whole, PointCloud) and subject.tabletop is not False:
        scene = split_tabletop(whole) if subject.tabletop else detect_tabletop(whole)
    elif subject.tabletop:
        raise InputError("--tabletop needs a point cloud; for a mesh that rests on a table, pass --on-table")
    if scene:
        X_WO = spatial.pose(rotation=scene.table.X_WO[:3, :3].T)
        surface, obstacles = scene.single_out(subject.object_index, X_WO)
        note = (
            f"found a table, and chose object {subject.object_index} of the {len(scene.objects)} on it; "
            "see --object-index and --no-tabletop"
        )
        return surface, X_WO, obstacles, [note]
    low, high = _body(whole).bounds
    table = Obstacle("table", Box([10, 10, 1]), spatial.pose([*(low + high)[:2] / 2, low[2] - 0.5]))
    return whole, spatial.pose(), [table] if subject.on_table else [], []


def _body(surface: "Surface") -> "Surface":
    from grasp_planner.geometry import PointCloud

    return surface.without_strays() if isinstance(surface, PointCloud) else surface


def _print_fingertips(
    surface: "Surface", subject: _Subject, options: PlanOptions, center: "Array", X_WO: "Array"
) -> int:
    from grasp_planner.grasping import sample_fingertips
    from grasp_planner.spatial import quaternion_from_rotation

    sets = sample_fingertips(
        surface, subject.fingers or 3, options.max_grasps, friction=options.friction, seed=options.seed
    )
    candidates = [
        {
            "id": found.id,
            "contacts": [
                {
                    "position": c.position.tolist(),
                    "normal": c.normal.tolist(),
                    "model": c.model,
                    "friction": c.friction,
                }
                for c in found.contacts
            ],
        }
        for found in sets
    ]
    orientation = quaternion_from_rotation(X_WO[:3, :3]).tolist()
    described = {"mass": subject.mass, "center_of_mass": center.tolist(), "orientation": orientation}
    print(json.dumps({"object": described, "candidates": candidates}))
    if not sets:
        print("the object has no room for that many fingers", file=sys.stderr)
    return 0 if sets else 1


def _as_json(plan: "GraspPlan") -> dict[str, Any]:
    return {
        "grasps": [_grasp_as_json(grasp) for grasp in plan.grasps],
        "candidates": plan.candidates,
        "rejected": plan.rejected,
        "summary": plan.summary,
        "warnings": plan.warnings,
    }


def _grasp_as_json(grasp: "Grasp") -> dict[str, Any]:
    from grasp_planner.spatial import quaternion_from_rotation

    return {
        "position": grasp.X_OG[:3, 3].tolist(),
        "orientation": quaternion_from_rotation(grasp.X_OG[:3, :3]).tolist(),
        **{
            name: getattr(grasp, name)
            for name in ("width", "opening", "required_force", "robustness", "quality")
        },
        "contacts": [
            {
                "vertices": c.vertices.tolist(),
                "normal": c.normal.tolist(),
                "model": c.model,
                "friction": c.friction,
            }
            for c in grasp.contacts
        ],
    }


def _print_table(plan: "GraspPlan") -> None:
    if plan.grasps:
        print("Grasp frames in the file's frame: +z approaches, y closes.\n")
        print(f"  #  {'position (mm)':^23}  {'approach':^17}  {'closing':^17}  width (mm)  force (N)  holds")
    for rank, grasp in enumerate(plan.grasps, 1):
        position = " ".join(f"{x:z7.1f}" for x in grasp.X_OG[:3, 3] * 1000)
        approach, closing = (" ".join(f"{x:z5.2f}" for x in grasp.X_OG[:3, axis]) for axis in (2, 1))
        numbers = f"{grasp.width * 1000:10.1f}  {grasp.required_force:9.2f}  {grasp.robustness:5.0%}"
        print(f"{rank:3}  {position}  {approach}  {closing}  {numbers}")
    print("\n" * bool(plan.grasps) + f"Found {plan.summary}.")
    for warning in plan.warnings:
        print(f"warning: {warning}", file=sys.stderr)
