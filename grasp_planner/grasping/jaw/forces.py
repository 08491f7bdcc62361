"""The forces of candidates whose pads have closed, and the finished grasps."""

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner import mechanics, spatial
from grasp_planner.geometry import Surface
from grasp_planner.grasping.grasp import Grasp
from grasp_planner.grasping.jaw.candidates import Candidates
from grasp_planner.grasping.jaw.ranking import robustness_costs
from grasp_planner.grasping.jaw.workspace import Workspace
from grasp_planner.mechanics.equilibrium import Equilibria
from grasp_planner.spatial import Array

_NOISY_TRIALS = 24
_CLOUD_CENTER_NOISE = 0.008  # m; a hull's centroid is a rough guess at the centre of mass


class Weighing:
    """One object's weight, against the friction and the force limit of a workspace's options."""

    def __init__(
        self, space: Workspace, surface: Surface, mass: float, center_of_mass: ArrayLike | None
    ) -> None:
        center = surface.center_of_mass if center_of_mass is None else center_of_mass
        p_OM = spatial.as_array(center, (3,), "center_of_mass")
        self._space, options = space, space.options
        self.load = mechanics.Load(mass, np.round(p_OM - space.p_OL, 7), space.X_WL[:3, :3])
        self.friction = space.gripper.pad_friction if options.friction is None else options.friction
        self.max_force = min(space.gripper.max_force, options.max_force or np.inf)

    def required_forces(self, found: Candidates) -> Array:
        """N on each pad: infinite where no force holds, and NaN where the solver broke down."""
        return self._solve(self._contacts(found)).required_force if len(found.frames) else np.empty(0)

    def grasps(self, chosen: Candidates, costs: Array) -> list[Grasp]:
        if not len(costs):
            return []
        space, batch = self._space, self._contacts(chosen)
        held = self._solve(batch)
        guessed = {"center_of_mass_noise": _CLOUD_CENTER_NOISE} if space.is_cloud else {}
        noise = mechanics.Uncertainty(samples=_NOISY_TRIALS, seed=space.options.seed, **guessed)
        limit = mechanics.ScoreOptions(max_normal_force=self.max_force)
        trials = mechanics.estimate_robustness(batch, self.load, limit, noise, with_epsilon=False)
        robustness = np.nan_to_num(trials.hold_probability)
        costs = np.round(costs + robustness_costs(robustness), 6)
        in_object = batch.changed(points=batch.points + space.p_OL)
        return [
            Grasp(
                X_OG=spatial.pose(space.p_OL) @ chosen.frames[i],
                width=float(chosen.patches.width[i]),
                opening=float(chosen.openings[i]),
                contacts=in_object.contacts(i),
                contact_wrenches=held.contact_wrenches[2 * i : 2 * i + 2],
                required_force=float(held.required_force[i]),
                robustness=float(robustness[i]),
                quality=float(np.exp(-costs[i] / 2)),
            )
            for i in range(len(costs))
        ]

    def _contacts(self, found: Candidates) -> mechanics.GraspBatch:
        R_GL, origins = found.frames[:, :3, :3].transpose(0, 2, 1), found.frames[:, None, :3, 3]
        vertices = found.patches.vertices().reshape(-1, 8, 3) @ R_GL + origins
        normals = found.patches.normals() @ R_GL
        return mechanics.GraspBatch(vertices, normals, 2, "planar", self.friction, vertex_counts=4)

    def _solve(self, batch: mechanics.GraspBatch) -> Equilibria:
        return mechanics.solve_equilibria(batch, self.load.cases(), self.load.center_of_mass)
