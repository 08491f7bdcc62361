"""The scorer as a real process."""

import array
import math
import unittest

import launch_ros
import launch_testing
import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped, TransformStamped
from pytest import approx
from std_msgs.msg import Header
from support.detections import detection
from support.known_grasps import WEIGHT, pinch
from support.random_grasps import spread_grasps
from support.ros_graph import Probe
from tf2_ros import StaticTransformBroadcaster
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import Marker, MarkerArray

import launch
from grasp_planner import mechanics, spatial
from grasp_planner.msg import (
    ContactCandidate,
    ContactCandidates,
    ContactShare,
    Load,
    ScoredGrasp,
    ScoredGrasps,
    ScoreSettings,
)
from grasp_planner.ros.convert.contacts import contact_to_message
from grasp_planner.ros.convert.standard import LATCHED, stamped_pose_message, time_message, transform_message
from grasp_planner.srv import DistributeWrench, ScoreGraspBatch, ScoreGrasps

TIPPED = spatial.pose(rotation=spatial.rotation_from_rpy((0, math.pi / 2, 0)))  # one finger is below


@pytest.mark.launch_test
def generate_test_description():
    scorer = launch_ros.actions.Node(
        package="grasp_planner",
        executable="grasp_scorer",
        parameters=[{"max_normal_force": 20, "threads": 2}],
    )
    return launch.LaunchDescription([scorer, launch_testing.actions.ReadyToTest()])


def candidates(**grasps):
    return [
        ContactCandidate(id=name, contacts=list(map(contact_to_message, g))) for name, g in grasps.items()
    ]


def request(**fields):
    both = candidates(slippery=pinch("frictionless"), soft=pinch())
    return ScoreGrasps.Request(**{"candidates": both, "load": Load(mass=0.5)} | fields)


def batch_request(batch, **fields):
    flat = {
        name: array.array("d", getattr(batch, name).ravel()) for name in ("points", "normals", "friction")
    }
    return ScoreGraspBatch.Request(contact_counts=[3], load=Load(mass=0.5), **flat, **fields)


class TestScorer(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.probe = probe = Probe()
        cls.poses = probe.connected_publisher(PoseStamped, "/grasp_scorer/object_pose")
        cls.candidates = probe.connected_publisher(ContactCandidates, "/grasp_scorer/contact_candidates")
        cls.tf = StaticTransformBroadcaster(probe)
        cls.results = probe.record(ScoredGrasps, "/grasp_scorer/grasps", LATCHED)
        cls.markers = probe.record(MarkerArray, "/grasp_scorer/markers", LATCHED)

    @classmethod
    def tearDownClass(cls):
        cls.probe.close()

    def score(self, asked):
        return self.probe.call(ScoreGrasps, "/grasp_scorer/score_grasps", asked)

    def publish_frame(self, name, X):
        transform = TransformStamped(child_frame_id=name, transform=transform_message(X))
        transform.header.frame_id = "world"
        self.tf.sendTransform(transform)

    def publish_candidates(self, mass=0.5):
        self.candidates.publish(ContactCandidates(candidates=request().candidates, load=Load(mass=mass)))

    def publish_pose(self, X, stamp, frame="world"):
        self.poses.publish(stamped_pose_message(X, frame, time_message(stamp)))

    def wait_for_result(self, stamp, condition):
        def has_come():
            return self.results and self.results[-1].header.stamp.sec == stamp and condition(self.results[-1])

        self.probe.wait_for(has_come, f"the result for the pose of time {stamp}")
        return self.results[-1]

    def test_the_service_gives_every_candidate_a_verdict(self):
        response = self.score(request())
        held, dropped = response.grasps
        assert response.success and (held.id, held.index, held.feasible) == ("soft", 1, True)
        assert (held.required_force, held.epsilon, held.max_mass) == approx((WEIGHT, 0.1, 20 / 9.81))
        assert sum(wrench.force.z for wrench in held.contact_wrenches) == approx(WEIGHT)
        assert dropped.outcome == ScoredGrasp.ESCAPES and dropped.escape_twist.linear.z < 0
        assert "no force holds it" in dropped.reason

    def test_a_detection_stands_for_the_objects_pose_until_it_is_lost(self):
        publisher = self.probe.connected_publisher(Detection3DArray, "/grasp_scorer/object_detections")
        self.publish_candidates()
        seen, lost = (
            Detection3DArray(header=Header(frame_id="world", stamp=time_message(t))) for t in (901, 902)
        )
        seen.detections = [detection("cup", 0.9, [1, 2, 3])]
        timer = self.probe.create_timer(0.05, lambda: publisher.publish(seen))  # the topic is best effort
        self.wait_for_result(901, lambda result: result.grasps)
        self.probe.destroy_timer(timer)
        publisher.publish(lost)
        self.wait_for_result(902, lambda result: not result.grasps)

    def test_a_request_can_set_the_limit_and_ask_for_robustness(self):
        settings = ScoreSettings(max_normal_force=WEIGHT, samples=200, mass_noise=0.1)
        best = self.score(request(settings=settings)).grasps[0]
        found = dict(zip(best.metric_names, best.metric_values, strict=True))
        assert found == {"hold_probability": approx(0.5, abs=0.1), "mean_epsilon": approx(0.1)}

    def test_poses_and_contacts_are_resolved_through_tf(self):
        self.publish_frame("shelf", TIPPED)
        on_shelf = request(object_pose=stamped_pose_message(np.eye(4), "shelf"))
        self.probe.wait_for(lambda: self.score(on_shelf).success, "the frame")
        assert all(grasp.feasible for grasp in self.score(on_shelf).grasps)
        best = self.score(request(contact_frame="shelf")).grasps[0]
        assert best.contacts[0].position.z == approx(0.05)

    def test_a_malformed_request_gets_a_reason_and_the_next_an_answer(self):
        def spoilt(part, **values):
            asked = request()
            for name, value in values.items():
                setattr(part(asked), name, value)
            return asked

        def first(asked):
            return asked.candidates[0].contacts[0]

        for asked, complaint in [
            (spoilt(lambda r: first(r).position, x=math.nan), "candidate 0, contact 0"),
            (spoilt(lambda r: first(r).normal, x=0.0), "normal"),
            (spoilt(first, friction=-0.5), "friction"),
            (spoilt(first, model="sticky"), "unknown contact model"),
            (spoilt(lambda r: r.object_pose.pose.orientation, w=0.0), "orientation"),
            (spoilt(lambda r: r.object_pose.header, frame_id="nowhere"), "unknown frame 'nowhere'"),
            (request(contact_frame="nowhere"), "unknown frame 'nowhere'"),
            (request(load=Load(mass=-1.0)), "mass"),
            (request(load=Load()), "mass is not given"),
            (request(candidates=[]), "no candidates"),
            (request(candidates=[ContactCandidate()]), "no contacts"),
            (request(settings=ScoreSettings(rank_by="luck")), "rank_by"),
        ]:
            response = self.score(asked)
            assert not response.success and complaint in response.message, response.message
            assert self.score(request()).grasps[0].feasible

    def test_flat_arrays_give_the_librarys_answers(self):
        batch = spread_grasps(np.random.default_rng(0), 600, 3, "frictional")
        response = self.probe.call(ScoreGraspBatch, "/grasp_scorer/score_grasp_batch", batch_request(batch))
        expected = mechanics.score_batch(
            batch, mechanics.Load(0.5), mechanics.ScoreOptions(max_normal_force=20)
        )
        assert list(response.outcomes) == expected.outcomes.tolist()
        assert list(response.required_force) == approx(expected.required_force, rel=1e-5)
        assert list(response.epsilon) == approx(expected.epsilon)
        assert len(response.contact_wrenches) == 600 * 3 * 6 and response.order[0] == expected.order[0]

    def test_a_request_past_the_limits_is_refused(self):
        batch = spread_grasps(np.random.default_rng(0), 600, 3, "frictional")
        endless = batch_request(batch, settings=ScoreSettings(samples=100_000))
        huge = ScoreGraspBatch.Request(points=array.array("d", bytes(8 * 3 * 500_001)))
        many = spread_grasps(np.random.default_rng(0), 1, 64, "frictional")
        dense = batch_request(many, settings=ScoreSettings(samples=5000))
        dense.contact_counts = [64]
        for asked, limit in ((endless, "max_work"), (dense, "max_work"), (huge, "max_batch_contacts")):
            response = self.probe.call(ScoreGraspBatch, "/grasp_scorer/score_grasp_batch", asked)
            assert not response.success and limit in response.message

    def test_the_load_is_distributed(self):
        shares = [ContactShare(min_normal_force=8.0), ContactShare()]
        asked = DistributeWrench.Request(
            contacts=request().candidates[1].contacts, shares=shares, load=Load(mass=0.5)
        )
        response = self.probe.call(DistributeWrench, "/grasp_scorer/distribute_wrench", asked)
        assert response.feasible and list(response.normal_forces) == approx([8, 8], rel=1e-4)
        asked.load.mass = 5.0
        response = self.probe.call(DistributeWrench, "/grasp_scorer/distribute_wrench", asked)
        assert response.success and not response.feasible and "too heavy" in response.message

    def test_topics_are_scored_again_when_either_changes(self):
        self.publish_candidates()
        self.publish_pose(np.eye(4), 1)
        self.wait_for_result(1, lambda result: [grasp.id for grasp in result.grasps] == ["soft"])
        self.probe.wait_for(lambda: self.markers and len(self.markers[-1].markers) > 1, "markers")
        self.publish_pose(TIPPED, 2)
        self.wait_for_result(2, lambda result: len(result.grasps) == 2)
        self.publish_candidates(mass=50.0)
        assert "too heavy" in self.wait_for_result(2, lambda result: not result.grasps).message
        self.probe.wait_for(
            lambda: [m.action for m in self.markers[-1].markers] == [Marker.DELETEALL], "no markers"
        )
        self.publish_candidates(mass=-1.0)
        self.wait_for_result(2, lambda result: "mass: must be" in result.message)

    def test_a_pose_is_scored_when_its_frame_arrives(self):
        self.publish_candidates()
        self.publish_pose(np.eye(4), 3, "camera")
        self.wait_for_result(3, lambda result: "unknown frame" in result.message and not result.grasps)
        self.publish_frame("camera", TIPPED)
        self.wait_for_result(3, lambda result: len(result.grasps) == 2)

    def test_after_a_large_request_it_scores_the_newest_pose_and_no_backlog(self):
        self.publish_candidates()
        self.publish_pose(np.eye(4), 99)
        self.wait_for_result(99, lambda result: result.grasps)
        client = self.probe.create_client(ScoreGraspBatch, "/grasp_scorer/score_grasp_batch")
        self.probe.wait_for(client.service_is_ready)
        batch = spread_grasps(np.random.default_rng(0), 2000, 3, "frictional")
        reply = client.call_async(batch_request(batch, settings=ScoreSettings(samples=60, mass_noise=0.1)))
        stamp, before = 100, len(self.results)

        def stream_poses():
            nonlocal stamp
            self.publish_pose(np.eye(4), stamp := stamp + 1)
            return reply.done()

        self.probe.wait_for(stream_poses, "the large request")
        self.publish_pose(TIPPED, stamp + 1)
        self.wait_for_result(stamp + 1, lambda result: len(result.grasps) == 2)
        assert reply.result().success and len(self.results) - before < stamp - 100


@launch_testing.post_shutdown_test()
class TestShutdown(unittest.TestCase):
    def test_it_exits_cleanly(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)
