"""The node that says which grasps hold an object. See docs/nodes/grasp_scorer.md."""

import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_msgs.msg import Header
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from grasp_planner.errors import GraspPlannerError
from grasp_planner.mechanics import ScoreOptions, Scores, Uncertainty, warm_up
from grasp_planner.mechanics.compiled import Threads
from grasp_planner.msg import ContactCandidates, ScoredGrasps
from grasp_planner.options import Options, option
from grasp_planner.ros.convert.contacts import LoadDefaults
from grasp_planner.ros.convert.detections import NEWEST, detected_pose
from grasp_planner.ros.convert.markers import contact_markers
from grasp_planner.ros.convert.standard import LATCHED, pose_message, time_message
from grasp_planner.ros.grasp_scorer import grasp_services
from grasp_planner.ros.grasp_scorer.limits import ScoreLimits
from grasp_planner.ros.grasp_scorer.requests import ScoreRequests, ScorerFrames
from grasp_planner.ros.runtime.frames import Frames, UnknownFrameError
from grasp_planner.ros.runtime.parameters import declare_options
from grasp_planner.ros.runtime.queues import OnDemandClock
from grasp_planner.ros.runtime.spinning import run_node
from grasp_planner.spatial import Array
from grasp_planner.srv import DistributeWrench, ScoreGraspBatch, ScoreGrasps


@dataclass(frozen=True, kw_only=True)
class DetectionChoice(Options):
    detection: str = option("", "The id or class to take from `~/object_detections`. Empty: the likeliest.")


PARAMETERS = (
    *(DetectionChoice, ScorerFrames, LoadDefaults, ScoreOptions, Uncertainty, ScoreLimits, Threads),
    *grasp_services.PARAMETERS,
)
_MARKED_GRASPS = 5
_TF_RETRY_PERIOD = 0.2  # s


class GraspScorer(Node):
    def __init__(self) -> None:
        super().__init__("grasp_scorer")
        names, frames = declare_options(self, ScorerFrames), Frames(self)
        self._world_frame, self._time = names.world_frame, OnDemandClock(self)
        self._requests = requests = ScoreRequests(
            frames,
            names,
            declare_options(self, LoadDefaults),
            declare_options(self, ScoreOptions),
            declare_options(self, Uncertainty),
            declare_options(self, ScoreLimits),
            ThreadPoolExecutor(declare_options(self, Threads).count),
            self._show,
        )
        self._pose: PoseStamped | None = None
        self._candidates: ContactCandidates | None = None
        self._missing_frame = ""
        self.get_logger().info("Loading the solvers")
        warm_up()

        self._grasps = self.create_publisher(ScoredGrasps, "~/grasps", LATCHED)
        self._markers = self.create_publisher(MarkerArray, "~/markers", LATCHED)
        # Queues of one: whatever arrives during a long request, only the newest is scored after it.
        self.create_subscription(PoseStamped, "~/object_pose", self._on_pose, 1)
        self._wanted = declare_options(self, DetectionChoice).detection
        self.create_subscription(Detection3DArray, "~/object_detections", self._on_detections, NEWEST)
        self.create_subscription(ContactCandidates, "~/contact_candidates", self._on_candidates, 1)
        self.create_timer(_TF_RETRY_PERIOD, self._retry, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self._planner = grasp_services.GraspServices(self, frames, names.world_frame, self._markers.publish)
        for kind, answer in (
            (DistributeWrench, requests.distribute_wrench),
            (ScoreGraspBatch, requests.score_grasp_batch),
            (ScoreGrasps, requests.score_grasps),
        ):
            self.create_service(kind, f"~/{answer.__name__}", functools.partial(self._answer, answer))
        self.get_logger().info("Ready")

    def _answer(self, answer: Callable[[Any, Any], None], request: Any, response: Any) -> Any:
        try:
            answer(request, response)
        except GraspPlannerError as error:
            self._refuse(error)
            return type(response)(success=False, message=str(error))
        response.success = True
        return response

    def _retry(self) -> None:
        self._time.catch_up()  # so that TF forgets its transforms when a simulator starts again
        if self._missing_frame:
            self._score_newest()

    def _on_pose(self, message: PoseStamped) -> None:
        self._pose = message
        self._score_newest()

    def _on_detections(self, message: Detection3DArray) -> None:
        """When the object is lost, its last grasps do not stand."""
        if pose := detected_pose(message, self._wanted):
            self._on_pose(pose)
        elif self._pose is not None:
            self._pose = None
            self._grasps.publish(
                ScoredGrasps(header=Header(frame_id=self._world_frame, stamp=message.header.stamp))
            )

    def _on_candidates(self, message: ContactCandidates) -> None:
        self._candidates = message
        self._score_newest()

    def _score_newest(self) -> None:
        """Input that cannot be scored publishes no grasps, so that the last ones do not stand."""
        if self._pose is None or self._candidates is None:
            return
        request = ScoreGrasps.Request(
            object_pose=self._pose,
            contact_frame=self._candidates.header.frame_id,
            candidates=self._candidates.candidates,
            load=self._candidates.load,
        )
        result = ScoredGrasps(header=Header(frame_id=self._world_frame, stamp=self._pose.header.stamp))
        was_missing, self._missing_frame = self._missing_frame, ""
        try:
            response = ScoreGrasps.Response()
            self._requests.score_grasps(request, response, feasible_only=True)
            result.grasps, result.message = response.grasps, "; ".join([response.message, *response.warnings])
            result.object_pose = pose_message(self._requests.object_pose(self._pose))
        except GraspPlannerError as error:
            result.message = str(error)
            if isinstance(error, UnknownFrameError):
                self._missing_frame = result.message
            if result.message == was_missing:
                return
            self._refuse(error)
        self._grasps.publish(result)

    def _refuse(self, error: GraspPlannerError) -> None:
        self.get_logger().warning(f"Refused: {error}", throttle_duration_sec=1.0)
        self._markers.publish(contact_markers(self._header(), np.eye(4), []))

    def _show(self, X_WO: Array, scores: Scores) -> None:
        batch, wrenches = scores.equilibria.batch, scores.equilibria.contact_wrenches
        best = scores.order[: min(_MARKED_GRASPS, scores.feasible.sum())]
        grasps = [(batch.contacts(i), wrenches[slice(*batch.grasp_starts[i : i + 2])]) for i in best]
        self._markers.publish(contact_markers(self._header(), X_WO, grasps))

    def _header(self) -> Header:
        return Header(frame_id=self._world_frame, stamp=time_message(self._time.stamp()))


def main() -> int:
    return run_node(GraspScorer)
