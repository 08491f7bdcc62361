"""`grasp-planner simulate`: one pick and place in MuJoCo, on the same core as the nodes."""

import argparse
import contextlib
import dataclasses
import json
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from grasp_planner.cli.flags import add_options, read_options
from grasp_planner.cli.progress import progress
from grasp_planner.errors import InputError
from grasp_planner.grasping.mass import assume_mass
from grasp_planner.options import Options, option

if TYPE_CHECKING:
    from grasp_planner.sim import Scene
    from grasp_planner.trials import Sample, Trial


@dataclass(frozen=True, kw_only=True)
class _Setup(Options):
    robot: str = option("panda", "panda, ur5e or a preset's file.")
    gripper: str = option("", "Another gripper, such as suction_cup or allegro_hand, or a gripper's file.")
    scene: str = option(
        "two_bins", "A scene's name or file. Its first object goes to its `place`, or to the second bin."
    )
    object: str = option("", "A mesh's file, to pick in place of the scene's objects.")
    units: str = option("m", "Of that mesh.", choices=("m", "cm", "mm", "in"))
    mass: float | None = option(
        None, "The object's mass. Unset: the scene's, or a mesh's hull full of water.", unit="kg", above=0
    )
    friction: float | None = option(None, "The object's friction. Unset: the scene's.", above=0)
    max_grip_force: float | None = option(None, "The most that the object can bear.", unit="N", above=0)
    seed: int = option(0, "Chooses the object's pose.", low=0, high=2**31)
    from_depth: bool = option(False, "Plan from the scene's depth cameras, with no model of the object.")
    clear: bool = option(False, "Move every object of the first bin to the second.")
    regrasp: bool = option(False, "Set the object down on the way, if no one grasp suits both ends.")
    push: bool = option(False, "Slide an object away from what blocks every grasp.")
    no_force_sensor: bool = option(False, "Leave out the sensor at the wrist.")
    full_speed: bool = option(False, "Let only the joints' limits and the grasp bound the timing.")
    view: bool = option(False, "Watch in MuJoCo's viewer.")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(parser, _Setup)
    parser.add_argument("--record", metavar="FILE", help="Record a GIF or an MP4. It needs no screen.")
    parser.add_argument("--plot", metavar="FILE", help="Plot the run over time, or the grasps of a refusal.")
    parser.add_argument(
        "--replay", metavar="FILE.html", help="Write a page that shows it in 3D, or why it failed."
    )
    parser.add_argument("--json", action="store_true", help="Print one JSON object and nothing else.")


def run(args: argparse.Namespace) -> int:
    from grasp_planner import sim, trials
    from grasp_planner.cli.simulate_report import Replay, plot
    from grasp_planner.grasping.planner import warm_up
    from grasp_planner.pick_place import PickOptions, PickPlanner
    from grasp_planner.planning.kernels import load_kernels
    from grasp_planner.robot import load_robot

    setup = read_options(args, _Setup)
    if setup.clear and args.plot:
        raise InputError("--plot draws one pick, so it cannot go with --clear")
    robot = load_robot(setup.robot)
    robot = robot.with_gripper(setup.gripper) if setup.gripper else robot
    with progress("Building the scene") as say:
        simulator = sim.Simulator(
            robot, _scene(setup), setup.seed, None if setup.no_force_sensor else sim.ForceSensor()
        )
        say("Loading the solvers; the first run compiles them")
        planner = PickPlanner(robot, robot.description(), PickOptions(full_speed=setup.full_speed))
        warm_up(robot.gripper)  # so that `planning_time` has no compiling in it
        load_kernels()
    replay = Replay(args.replay, simulator, planner)
    samples: list[Sample] = []
    if args.plot:
        import grasp_planner.plots.history  # noqa: F401  (a missing extra is reported before the run)

    with contextlib.ExitStack() as stack:
        if args.json:  # otherwise each phase is printed
            stack.enter_context(progress("Simulating"))
        displays: list[sim.Recorder | sim.Viewer] = []
        if args.record:
            displays.append(stack.enter_context(contextlib.closing(sim.Recorder(simulator, args.record))))
        if setup.view:
            displays.append(stack.enter_context(contextlib.closing(sim.Viewer(simulator))))

        def show() -> None:
            for display in displays:
                display.update()
            if setup.view:
                time.sleep(trials.SimulatedCell.period)

        def watch(sample: "Sample") -> None:
            if not args.json:
                _narrate(sample, samples[-1] if samples else None)
            samples.append(sample)
            replay.note(sample.progress.phase, sample)
            show()

        if setup.clear:
            from grasp_planner.cli.simulate_clear import clear

            return clear(
                simulator,
                planner,
                setup.from_depth,
                {"max_grip_force": setup.max_grip_force, "allow_push": setup.push},
                show,
                replay,
                args.json,
            )

        perceive = trials.depth_views if setup.from_depth else trials.exact_model
        trial = trials.run_trial(
            simulator,
            planner,
            perceive,
            setup.max_grip_force,
            watch,
            allow_regrasp=setup.regrasp,
            allow_push=setup.push,
        )
    if args.plot:
        plot(args.plot, planner, trial.result.planning, samples, trial.message)
    replay.write(trial.result.planning, trial.success, trial.outcome, _verdict(trial))
    print(json.dumps(_as_json(trial)) if args.json else _verdict(trial))
    return 0 if trial.success else 1


def _scene(setup: _Setup) -> "Scene":
    from grasp_planner.geometry import Mesh, check_object_size, load_surface
    from grasp_planner.sim import SceneObject, load_scene

    scene = load_scene(setup.scene)
    if setup.object:
        shape = load_surface(setup.object, setup.units)
        if not isinstance(shape, Mesh):
            raise InputError(f"{setup.object}: physics needs a mesh, and this is a point cloud")
        check_object_size(shape)
        scene = scene.with_objects(SceneObject("object", shape, setup.mass or assume_mass(shape)))
    given = {name: value for name in ("mass", "friction") if (value := getattr(setup, name)) is not None}
    first = [dataclasses.replace(item, **given) for item in scene.objects[:1]]
    return scene.with_objects(*first, *scene.objects[1:])


def _narrate(sample: "Sample", previous: "Sample | None") -> None:
    now, before = sample.progress, previous.progress if previous else None
    if now.plan and now.plan.grips and (before is None or before.plan is not now.plan):
        grip = now.plan.grips[0]
        x, y, z = grip.X_WG[:3, 3]
        print(
            f"Grasp at ({x:.3f}, {y:.3f}, {z:.3f}) m, {grip.grasp.width * 1000:.1f} mm wide: required "
            f"force {now.plan.required_force:.2f} N, gripping with {now.plan.grip_force:.1f} N"
        )
    if before is None or before.phase != now.phase:
        print(f"{sample.time:6.2f} s  {now.phase}", flush=True)


def _verdict(trial: "Trial") -> str:
    if not trial.success:
        return f"FAILED, {trial.outcome}: {trial.message}"
    miss = "" if trial.placement_error is None else f", {trial.placement_error * 1000:.1f} mm from its goal"
    return f"SUCCESS: placed after {trial.duration:.1f} s{miss}"


def _as_json(trial: "Trial") -> dict[str, Any]:
    plan = trial.result.plan
    return {
        "success": trial.success,
        "outcome": trial.outcome,
        "message": trial.message,
        "attempts": trial.result.attempts,
        "duration": trial.duration,
        "planning_time": trial.planning_time,
        "placement_error": trial.placement_error,
        "required_force": plan.required_force if plan else None,
        "measured_mass": trial.result.measured_mass,
        "grip_force": plan.grip_force if plan else None,
    }
