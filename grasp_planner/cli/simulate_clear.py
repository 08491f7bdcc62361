"""`grasp-planner simulate --clear`: every object of the first bin goes to the second."""

import json
from collections.abc import Callable
from typing import Any

from grasp_planner.cli.simulate_report import Replay
from grasp_planner.grasping.heap import warm_up
from grasp_planner.pick_place import PickPlanner
from grasp_planner.pick_place.clearing.goal import ClearProgress
from grasp_planner.sim import Simulator
from grasp_planner.trials import ClearTrial, Sample, run_clearing


def clear(
    simulator: Simulator,
    planner: PickPlanner,
    from_depth: bool,
    settings: dict[str, Any],
    show: Callable[[], None],
    replay: Replay,
    as_json: bool,
) -> int:
    told = 0

    def watch(progress: ClearProgress) -> None:
        nonlocal told
        show()
        if progress.attempts > told and not as_json:
            told = progress.attempts
            print(
                f"{simulator.time:6.1f} s  attempt {told}: {progress.in_view} in view",
                flush=True,
            )

    def record(sample: Sample) -> None:
        replay.note(f"attempt {sample.progress.attempt}: {sample.progress.phase}", sample)

    warm_up(planner.gripper)
    trial = run_clearing(simulator, planner, from_depth, watch, record if replay.path else None, **settings)
    replay.write(trial.result.planning, trial.success, trial.result.outcome.value, _verdict(trial))
    print(json.dumps(_as_json(trial)) if as_json else _verdict(trial))
    return 0 if trial.success else 1


def _verdict(trial: ClearTrial) -> str:
    first = (
        f"{'SUCCESS' if trial.success else 'FAILED'}: {trial.cleared} of {trial.objects} objects "
        f"moved in {trial.duration:.0f} s: {trial.picks_per_hour:.0f} an hour, with planning"
    )
    left = [f"left at ({', '.join(f'{x:.3f}' for x in p)}) m: {why}" for p, why in trial.result.left]
    message = trial.result.message.partition(". The first: ")[0]
    return "\n".join([f"{trial.result.outcome}: {message}", *left, *trial.collisions, first])


def _as_json(trial: ClearTrial) -> dict[str, Any]:
    return {
        "success": trial.success,
        "outcome": trial.result.outcome.value,
        "message": trial.result.message,
        "objects": trial.objects,
        "cleared": trial.cleared,
        "attempts": trial.result.attempts,
        "collisions": len(trial.collisions),
        "duration": trial.duration,
        "planning_time": trial.planning_time,
        "waiting_time": trial.waiting_time,
        "picks_per_hour": trial.picks_per_hour,
        "left": [{"position": position.tolist(), "reason": reason} for position, reason in trial.result.left],
    }
