"""The scorer's requests: resolve their frames, call the mechanics, and fill in the response."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

from geometry_msgs.msg import PoseStamped

from grasp_planner import msg, spatial
from grasp_planner.mechanics import GraspBatch, ScoreOptions, Scores, Uncertainty, score_batch
from grasp_planner.mechanics.distribution import distribute
from grasp_planner.options import Options, option
from grasp_planner.ros.convert import contacts as messages
from grasp_planner.ros.convert import standard
from grasp_planner.ros.grasp_scorer.limits import ScoreLimits
from grasp_planner.ros.runtime.frames import Frames
from grasp_planner.spatial import Array


@dataclass(frozen=True, kw_only=True)
class ScorerFrames(Options):
    world_frame: str = option("world", "The frame of gravity, of loads and of the published poses.")
    object_frame: str = option("object", "Contacts in this frame, or in none, are in the object's own.")


@dataclass(frozen=True)
class ScoreRequests:
    """Each method takes a request and its response, and raises `GraspPlannerError` when it cannot answer."""

    frames: Frames
    names: ScorerFrames
    load_defaults: messages.LoadDefaults
    options: ScoreOptions
    uncertainty: Uncertainty
    limits: ScoreLimits
    executor: Executor
    show: Callable[[Array, Scores], None]
    """Called with the object's pose and the scores, for markers."""

    def score_grasps(self, request: Any, response: Any, feasible_only: bool = False) -> None:
        options = messages.options_from_message(request.settings, self.options)
        batch = self._nested([candidate.contacts for candidate in request.candidates], options)
        scores = self._score(request, batch, options)
        ids = [candidate.id or str(index) for index, candidate in enumerate(request.candidates)]
        shown = scores.order[: scores.feasible.sum() if feasible_only else None]
        response.grasps = [
            messages.verdict_to_message(verdict, scores.equilibria.batch.contacts(verdict.index))
            for verdict in scores.verdicts(ids, shown)
        ]
        response.message, response.warnings = _summary(scores), scores.warnings(ids)

    def score_grasp_batch(self, request: Any, response: Any) -> None:
        self.limits.check_count(max(len(request.points), len(request.normals)) // 3, "max_batch_contacts")
        options = messages.options_from_message(request.settings, self.options)
        scores = self._score(request, messages.batch_from_arrays(request, options.fidelity), options)
        response.message, response.warnings = _summary(scores), scores.warnings()
        response.order = standard.flat_array(scores.order, "I")
        response.outcomes = standard.flat_array(scores.outcomes, "B")
        response.required_force = standard.flat_array(scores.required_force)
        response.max_mass = standard.flat_array(scores.max_mass)
        response.epsilon = standard.flat_array(scores.epsilon)
        response.escape_twists = standard.flat_array(scores.escape_twists)
        response.contact_wrenches = standard.flat_array(scores.equilibria.contact_wrenches)
        response.metric_names = list(scores.metrics)
        response.metric_values = standard.flat_array(list(scores.metrics.values()))
        if scores.cups:
            response.required_vacuum = standard.flat_array(scores.cups.required_vacuum)
            response.failures = scores.cups.failures

    def distribute_wrench(self, request: Any, response: Any) -> None:
        options = messages.options_from_message(request, self.options)
        X_WO = self.object_pose(request.object_pose)
        batch = self._on_object(self._nested([request.contacts], options), request.contact_frame, X_WO)
        load = messages.load_from_message(request.load, X_WO, self.load_defaults)
        self.limits.check_count(len(request.shares), "max_contacts")
        shares = [messages.share_from_message(share) for share in request.shares]
        found = distribute(batch.contacts(0), load, shares, options)
        response.feasible, response.message = found.feasible, found.reason
        response.contact_wrenches = [standard.wrench_message(row) for row in found.contact_wrenches]
        response.normal_forces = standard.flat_array(found.normal_forces)
        response.centers_of_pressure = [standard.point_message(row) for row in found.centers_of_pressure]

    def object_pose(self, message: PoseStamped) -> Array:
        return self.frames.resolve(self.names.world_frame, message, "the object's pose")

    def _nested(self, grasps: Sequence[Sequence[msg.Contact]], options: ScoreOptions) -> GraspBatch:
        count = sum(len(contact.vertices) or 1 for contacts in grasps for contact in contacts)
        self.limits.check_count(count, "max_contacts")
        return messages.batch_from_contacts(grasps, options.fidelity)

    def _on_object(self, batch: GraspBatch, frame: str, X_WO: Array) -> GraspBatch:
        if frame.lstrip("/") in ("", self.names.object_frame):
            return batch
        return batch.transformed(spatial.invert(X_WO) @ self.frames.lookup(self.names.world_frame, frame))

    def _score(self, request: Any, batch: GraspBatch, options: ScoreOptions) -> Scores:
        X_WO = self.object_pose(request.object_pose)
        batch = self._on_object(batch, request.contact_frame, X_WO)
        load = messages.load_from_message(request.load, X_WO, self.load_defaults)
        uncertainty = messages.uncertainty_from_message(request.settings)
        if uncertainty is None and options.needs_robustness:
            uncertainty = self.uncertainty
        self.limits.check_work(batch, load, options, uncertainty)
        scores = score_batch(batch, load, options, uncertainty, self.executor)
        self.show(X_WO, scores)
        return scores


def _summary(scores: Scores) -> str:
    count = f"{scores.feasible.sum():,} of {len(scores.order):,} feasible"
    return count if scores.feasible.any() else f"{count}; the best: {scores.reasons(scores.order[:1])[0]}"
