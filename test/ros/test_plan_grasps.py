"""`~/plan_grasps` on a real grasp_scorer process."""

import unittest

import launch_ros.actions
import launch_testing
import launch_testing.actions
import launch_testing.asserts
import numpy as np
import pytest
from geometry_msgs.msg import TransformStamped
from std_msgs.msg import Header, String
from support.ros_graph import Probe
from support.shapes import FLOOR, as_mesh, pebble, tabletop_points
from tf2_ros import StaticTransformBroadcaster
from visualization_msgs.msg import Marker, MarkerArray

import launch
from grasp_planner import spatial
from grasp_planner.geometry import Box, Obstacle, PointCloud
from grasp_planner.msg import ContactCandidate, Load, PlacedShape
from grasp_planner.robot import load_robot
from grasp_planner.ros.convert.shapes import cloud_message, placed_message
from grasp_planner.ros.convert.standard import LATCHED, pose_from_message, transform_message
from grasp_planner.srv import PlanGrasps, ScoreGrasps

PANDA = load_robot("panda")
WORLD = PANDA.base_frame
X_WC = spatial.pose([0.1, -0.5, 0.6], spatial.rotation_from_rpy([-2.3, 0, 0]))
BRICK = Box([0.1, 0.04, 0.05])


@pytest.mark.launch_test
def generate_test_description():
    node = launch_ros.actions.Node(
        package="grasp_planner",
        executable="grasp_scorer",
        namespace="planning",
        parameters=[{"world_frame": WORLD, "search_points": 200, "max_grasps": 8}],
    )
    return launch.LaunchDescription([node, launch_testing.actions.ReadyToTest()])


def request(shape=BRICK, x=0.5, **fields):
    placed = placed_message(Obstacle("thing", shape, spatial.pose([x, 0, 0.025])), WORLD)
    usual = {"object": placed, "mass": 0.3, "obstacles": [placed_message(FLOOR, WORLD)], "check_reach": False}
    return PlanGrasps.Request(**usual | fields)


def poses(reply):
    return np.array([pose_from_message(grasp.pose.pose) for grasp in reply.grasps])


class TestPlanGrasps(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.probe = Probe(namespace="planning")
        cls.markers = cls.probe.record(MarkerArray, "grasp_scorer/markers", LATCHED)
        cls.camera = StaticTransformBroadcaster(cls.probe)
        cls.camera.sendTransform(
            TransformStamped(
                header=Header(frame_id=WORLD), child_frame_id="camera", transform=transform_message(X_WC)
            )
        )

    @classmethod
    def tearDownClass(cls):
        cls.probe.close()

    def plan(self, asked):
        return self.probe.call(PlanGrasps, "/planning/grasp_scorer/plan_grasps", asked)

    def plan_until(self, asked, condition):
        """For what depends on a topic having arrived."""
        return self.probe.wait_for(lambda: condition(reply := self.plan(asked)) and reply)

    def score(self, asked, candidates):
        scoring = ScoreGrasps.Request(
            object_pose=asked.object.pose, candidates=candidates, load=Load(mass=asked.mass)
        )
        return self.probe.call(ScoreGrasps, "/planning/grasp_scorer/score_grasps", scoring)

    def test_a_brick_gets_the_same_grasps_each_time_and_the_scorer_agrees(self):
        reply = self.plan(request())
        best = reply.grasps[0]
        assert reply == self.plan(request())
        assert (best.pose.header.frame_id, best.width) == (WORLD, pytest.approx(0.04, abs=5e-4))
        assert best.pose.pose.position.x - best.pose_in_object.position.x == pytest.approx(0.5)
        scored = self.score(request(), [ContactCandidate(id="best", contacts=best.contacts)])
        assert scored.grasps[0].required_force == pytest.approx(best.required_force, rel=1e-3)

    def test_markers_show_the_gripper_and_are_cleared_by_a_refusal(self):
        self.plan(request())
        self.probe.wait_for(lambda: self.markers and "gripper" in [m.ns for m in self.markers[-1].markers])
        self.plan(request(mass=-1.0))
        self.probe.wait_for(lambda: [m.action for m in self.markers[-1].markers] == [Marker.DELETEALL])

    def test_the_approach_cone_is_in_a_named_frame(self):
        asked = request(as_mesh(pebble(2)), approach_angle=0.25, obstacles=[], gripper="Robotiq 2F85")
        asked.approach_axis.header.frame_id, asked.approach_axis.vector.z = "camera", 1.0
        reply = self.plan_until(asked, lambda reply: reply.success)
        assert (poses(reply)[:, :3, 2] @ X_WC[:3, 2]).min() >= np.cos(0.25) - 1e-6

    def test_a_cameras_cloud_of_a_table_gives_grasps_on_the_chosen_object(self):
        cloud = PointCloud(spatial.transform_points(spatial.invert(X_WC), tabletop_points()))
        seen = PlacedShape(cloud=cloud_message(cloud, Header(frame_id="camera")))
        asked = request(object=seen, obstacles=[], tabletop=True, object_index=1)
        positions = poses(self.plan_until(asked, lambda reply: reply.success))[:, :3, 3]
        assert positions[:, 0] == pytest.approx(0.15, abs=0.025)
        assert positions[:, 2].min() > 0.009

    def test_reach_is_checked_once_a_description_has_come(self):
        far = request(x=2.0, check_reach=True)
        assert "reach was not checked" in self.plan(far).warnings[0]
        descriptions = self.probe.create_publisher(String, "robot_description", LATCHED)
        descriptions.publish(String(data=PANDA.description()))
        reply = self.plan_until(far, lambda reply: not reply.warnings)
        assert reply.success
        assert not reply.grasps
        assert dict(zip(reply.rejected_reasons, reply.rejected_counts, strict=True))["unreachable"] > 0
        assert self.plan(request(check_reach=True)).grasps

    def test_fingertips_go_straight_to_the_scorer(self):
        candidates = self.plan(request(fingers=4)).fingertip_candidates
        assert [len(candidate.contacts) for candidate in candidates] == [4] * 8
        assert any(grasp.force_closure for grasp in self.score(request(), candidates).grasps)

    def test_a_bad_request_gets_its_cause_and_the_next_is_answered(self):
        lost = request()
        lost.object.pose.header.frame_id = "nowhere"
        for asked, cause in [
            (PlanGrasps.Request(), "exactly one"),
            (lost, "nowhere"),
            (request(mass=float("nan")), "mass"),
            (request(mass=float("inf")), "mass"),
            (request(friction=-1.0), "friction"),
            (request(Box([100, 40, 50])), "millimetres"),
            (request(gripper="../panda"), "unknown gripper"),
            (request(tabletop=True), "cloud"),
            (request(fingers=9), "fingers"),
        ]:
            reply = self.plan(asked)
            assert not reply.success
            assert cause in reply.message
        assert self.plan(request()).grasps


@launch_testing.post_shutdown_test()
class TestExit(unittest.TestCase):
    def test_the_node_exits_cleanly(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)
