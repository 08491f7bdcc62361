"""`grasp-planner plan`: grasps on a mesh, a point cloud or a depth image."""

import argparse
import dataclasses
import json
import sys
from typing import TYPE_CHECKING, Any

from grasp_planner.cli.flags import add_options, read_options
from grasp_planner.cli.plan_options import Subject
from grasp_planner.cli.progress import progress
from grasp_planner.errors import InputError
from grasp_planner.grasping import PlanOptions
from grasp_planner.grasping.mass import DensityOptions, assume_mass, assumption, max_mass
from grasp_planner.perception import HeapOptions

if TYPE_CHECKING:
    from collections.abc import Sequence

    from grasp_planner.cli.plan_scene import Setting
    from grasp_planner.geometry import Obstacle, Surface
    from grasp_planner.grasping import Grasp, GraspPlan
    from grasp_planner.mechanics import Load
    from grasp_planner.perception import Heap
    from grasp_planner.robot.hands import Hand
    from grasp_planner.spatial import Array

_SEARCHING = "Searching for grasps; the first run compiles the solvers"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "object",
        metavar="OBJECT",
        help="a mesh or a cloud, such as STL, OBJ, PLY or PCD; or a depth image, as PNG or NPY",
    )
    parser.add_argument(
        "--gripper",
        default="panda",
        help="panda, robotiq_2f85, suction_cup, allegro_hand or a YAML file. (default panda)",
    )
    for options in (Subject, DensityOptions, HeapOptions, PlanOptions):
        add_options(parser, options)
    parser.add_argument("--json", action="store_true", help="Print one JSON object and nothing else.")
    parser.add_argument("--plot", metavar="FILE", help="Draw the grasps, as PNG, SVG or PDF.")
    parser.add_argument("--replay", metavar="FILE.html", help="Write a page that shows them in 3D.")


def run(args: argparse.Namespace) -> int:
    from grasp_planner import spatial
    from grasp_planner.cli.plan_scene import body_of, read_setting
    from grasp_planner.geometry import PointCloud
    from grasp_planner.grasping import plan_grasps
    from grasp_planner.grasping.heap import VIEW_OPTIONS, plan_heap
    from grasp_planner.mechanics import Load
    from grasp_planner.perception import Heap
    from grasp_planner.robot.hands import load_gripper

    subject, density = read_options(args, Subject), read_options(args, DensityOptions)
    options, gripper = read_options(args, PlanOptions), load_gripper(args.gripper)
    with progress("Reading the file"):
        setting = read_setting(args.object, subject, read_options(args, HeapOptions))
    if setting.is_tabletop:
        options = read_options(args, PlanOptions, VIEW_OPTIONS)
    surface, X_WO, obstacles, indices = setting.subject, setting.X_WF, setting.obstacles, None
    if isinstance(surface, Heap):
        heap, among = _choice(surface, setting, subject)
        with progress(_SEARCHING):
            found = plan_heap(
                heap, gripper, subject.mass, options, obstacles=obstacles, among=among, density=density
            )
        plan, masses, indices = found.moved(spatial.invert(X_WO)), found.masses, found.object_indices
        shown = next(iter([*indices, *among]), None)
        if shown is None:
            seen = PointCloud(
                spatial.transform_points(
                    spatial.invert(X_WO), heap.view.points.reshape(-1, 3) if heap.view else heap.rest
                )
            )
            _draw(
                args, seen, X_WO, plan, gripper, Load(1.0, seen.bounds.mean(axis=0), X_WO[:3, :3]), obstacles
            )
            return _report(args, plan, setting, [])
        surface, center = heap.objects[shown].in_frame(spatial.invert(X_WO))
        obstacles = [*obstacles, *heap.obstacles(but=shown)]
        mass = subject.mass or density.masses(heap.objects[shown].volume)[1]
    else:
        center = spatial.as_array(subject.center_of_mass or body_of(surface).center_of_mass, (3,), "center")
        mass = subject.mass or assume_mass(body_of(surface), density)
    if subject.fingers:
        return _print_fingertips(surface, dataclasses.replace(subject, mass=mass), options, center, X_WO)
    if indices is None:
        with progress(_SEARCHING):
            plan = plan_grasps(surface, gripper, mass, X_WO, obstacles, options, center_of_mass=center)
        masses = [mass] * len(plan.grasps)

    limit = options.force_limit(gripper)
    extras: list[dict[str, Any]] = [
        {"mass": m, "max_mass": max_mass(m, grasp.required_force, limit), "object": index}
        for grasp, m, index in zip(
            plan.grasps, masses, indices or [subject.object_index] * len(masses), strict=True
        )
    ]
    for grasp, extra in zip(plan.grasps, extras, strict=True):
        if grasp.fingers:
            extra["open_posture"] = gripper.posture(grasp.open_posture)
            extra["closed_posture"] = gripper.posture(grasp.closed_posture)
    if subject.mass is None:
        setting.notes.append(assumption(mass, extras[0]["max_mass"] if extras else None, density))
    _draw(args, surface, X_WO, plan, gripper, Load(mass, center, X_WO[:3, :3]), obstacles)
    return _report(args, plan, setting, extras)


def _draw(
    args: argparse.Namespace,
    surface: "Surface",
    X_WO: "Array",
    plan: "GraspPlan",
    gripper: "Hand",
    load: "Load",
    obstacles: "Sequence[Obstacle]",
) -> None:
    from grasp_planner.geometry import Obstacle
    from grasp_planner.spatial import invert

    if args.plot:
        from grasp_planner.plots.grasps import plot_plan

        placed = [Obstacle(o.name, o.shape, invert(X_WO) @ o.X_WO) for o in obstacles]
        plot_plan(args.plot, surface, plan, gripper, load, placed)
    if args.replay:
        from grasp_planner.viewer.grasps import grasp_page

        grasp_page(surface, X_WO, plan, gripper, obstacles).write(args.replay)


def _choice(heap: "Heap", setting: "Setting", subject: Subject) -> tuple["Heap", list[int]]:
    """The heap with what the flags say of it, and the objects to plan for."""
    from grasp_planner import spatial
    from grasp_planner.cli.plan_scene import choice_note

    count, index = len(heap.objects), subject.object_index
    if subject.any_object and subject.center_of_mass:
        raise InputError("--center-of-mass is of one object, so it cannot go with --any-object")
    if subject.any_object or not count:
        return heap, list(range(count))
    if index >= count:
        raise InputError(f"there is no object {index}: the view has {count}")
    if heap.support and not (subject.box or subject.mask):
        setting.notes.insert(0, choice_note(index, count))
    if subject.center_of_mass:
        p_WM = spatial.transform_points(
            setting.X_WF, spatial.as_array(subject.center_of_mass, (3,), "center")
        )
        heap = heap.with_center_of_mass(index, p_WM)
    return heap, [index]


def _report(
    args: argparse.Namespace, plan: "GraspPlan", setting: "Setting", extras: list[dict[str, Any]]
) -> int:
    plan.warnings[:0] = setting.notes
    if args.json:
        reply = _as_json(plan, extras) | {"mass_is_assumed": not hasattr(args, "mass")}
        print(json.dumps(reply, allow_nan=False))
    else:
        _print_table(plan)
    return 0 if plan.grasps else 1


def _print_fingertips(
    surface: "Surface", subject: Subject, options: PlanOptions, center: "Array", X_WO: "Array"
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


def _as_json(plan: "GraspPlan", extras: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        "grasps": [_grasp_as_json(grasp) | extra for grasp, extra in zip(plan.grasps, extras, strict=True)],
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
    print(f"\nFound {plan.summary}." if plan.grasps else f"No grasp: {plan.summary}.")
    for warning in plan.warnings:
        print(f"warning: {warning}", file=sys.stderr)
