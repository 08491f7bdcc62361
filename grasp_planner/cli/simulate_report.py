"""`grasp-planner simulate`'s `--replay` and `--plot`."""

from collections.abc import Sequence

from grasp_planner import spatial
from grasp_planner.geometry import Obstacle
from grasp_planner.grasping import GraspPlan
from grasp_planner.mechanics import Load
from grasp_planner.pick_place import Attempt, Pick, PickPlanner
from grasp_planner.sim import Simulator
from grasp_planner.trials import Sample
from grasp_planner.viewer.motion import Moment
from grasp_planner.viewer.page import Page
from grasp_planner.viewer.picks import draw_attempt, draw_run


class Replay:
    """What really happened in the simulator. With no `path` it does nothing."""

    def __init__(self, path: str | None, simulator: Simulator, planner: PickPlanner) -> None:
        self.path = path
        self._simulator, self._planner, self._moments = simulator, planner, list[Moment]()

    def note(self, phase: str, sample: Sample | None = None) -> None:
        if not self.path:
            return
        sim = self._simulator
        poses = {item.name: sim.object_pose(item.name) for item in sim.scene.objects}
        q, fingers = sim.joint_state().position.copy(), sim.gripper_positions
        moment = Moment(sim.time, phase, q, fingers, poses, available_force=sim.pad_force)
        if sample:
            moment = moment._replace(
                required_force=sample.required_force, grip=sample.grip, wrench=sample.wrench
            )
        self._moments.append(moment)

    def write(self, attempt: Attempt | None, succeeded: bool, outcome: str, words: str) -> None:
        """A goal that was refused before the arm moved is shown as the planner saw it."""
        if not self.path:
            return
        title = "Succeeded" if succeeded else f"Failed: {outcome.replace('_', ' ')}"
        page = Page(title, succeeded, *words.splitlines())
        scene = self._simulator.scene
        if attempt and not self._moments:
            draw_attempt(page, self._planner, attempt)
        else:
            self.note("the end")
            objects = {item.name: item.shape for item in scene.objects}
            draw_run(page, self._planner, attempt, self._moments, objects, scene.obstacles)
        page.write(self.path)


def plot(
    path: str, planner: PickPlanner, attempt: Attempt | None, samples: Sequence[Sample], message: str
) -> None:
    """The run over time; or, if the arm never moved, the grasps and why none was used."""
    from grasp_planner.plots.grasps import plot_plan
    from grasp_planner.plots.history import plot_history

    if samples or attempt is None or not isinstance(goal := attempt.goal, Pick):
        plot_history(path, samples, planner.arm)
        return
    around = [Obstacle(o.name, o.shape, spatial.invert(goal.X_WO) @ o.X_WO) for o in goal.obstacles]
    load, grasps = Load(goal.mass, goal.p_OM, goal.X_WO[:3, :3]), attempt.grasps or GraspPlan([], {}, [], 0)
    plot_plan(path, goal.shape, grasps, planner.gripper, load, around, message)
