"""Each camera preset, against a mock of its driver."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from rclpy.parameter import Parameter
from support.mock_cameras import DRIVERS, MockCamera
from support.ros_graph import Probe
from support.views import TABLE, solid

from grasp_planner.documents.shipped import shipped_names
from grasp_planner.errors import InputError
from grasp_planner.perception import perceive
from grasp_planner.ros.clients.camera import RosCamera
from grasp_planner.ros.runtime.frames import Frames

FAR_OFF_AXIS = solid((0.3, 0.36), (0.1, 0.16), (0, 0.05))


@contextlib.contextmanager
def camera_of(name, **parameters):
    given = [Parameter(key, value=value) for key, value in parameters.items()]
    with contextlib.closing(Probe(namespace=name, parameter_overrides=given)) as node:
        mock = MockCamera(node, DRIVERS[name], [TABLE, FAR_OFF_AXIS])
        camera = RosCamera(node, frames := Frames(node), time.time)
        node.wait_for(
            lambda: node.count_publishers(mock.infos.topic_name) and frames.rigid_chain("optical")[1:]
        )
        camera.open()
        with ThreadPoolExecutor(1) as pool:
            yield mock, lambda: node.result_of(pool.submit(camera.frame, "base"))


@pytest.mark.parametrize(
    "name, parameters",
    [
        *((name, {}) for name in shipped_names("camera")),
        ("zivid", {"camera": "zivid"}),
        ("image_proc", {"depth_topic": "depth/image_rect", "camera_info_topic": "depth/camera_info"}),
    ],
)
def test_a_block_near_the_pictures_edge_is_found_where_it_is(name, parameters):
    with camera_of(name, **parameters) as (_, take):
        for _ in range(2):
            (block,) = perceive(take().view).objects
            top = block.seen.points[block.seen.points[:, 2] > 0.048]
            assert (top.min(axis=0) + top.max(axis=0)) / 2 == pytest.approx(
                np.array([0.33, 0.13, 0.05]), abs=0.004
            )


def test_a_trigger_that_fails_is_reported():
    with camera_of("zivid") as (mock, take), pytest.raises(InputError, match="capture failed: no settings"):
        mock.works = False
        take()


def test_a_wrong_preset_is_told_what_is_published():
    with (
        camera_of("zed", camera="orbbec", camera_timeout=0.2) as (_, take),
        pytest.raises(InputError, match="/zed/zed/zed_node"),
    ):
        take()
