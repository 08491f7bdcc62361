import dataclasses

import numpy as np
import pytest
from scipy.spatial import KDTree

from grasp_planner import spatial
from grasp_planner.perception import RobotFilter, View
from grasp_planner.perception.lens import unproject
from grasp_planner.robot import load_robot
from grasp_planner.sim import Camera, Sensor, Simulator, load_scene, look_at
from grasp_planner.sim.depth_camera import miscalibrated, with_faults

FAULTS = (
    "noise",
    "range_noise",
    "warp",
    "baseline",
    "holes",
    "edge_dropout",
    "flying_pixels",
    "grazing_angle",
    "position_error",
    "angle_error",
)
PERFECT = Sensor(width=160, height=120, **dict.fromkeys(FAULTS, 0.0))
CAMERA = Camera(look_at([1.1, -0.5, 0.9], [0.3, 0, 0.2]), PERFECT)


@pytest.fixture(scope="module")
def sim():
    return Simulator(load_robot("panda"), load_scene("heap"))


def test_the_image_agrees_with_mujocos_own_rays(sim):
    depth = sim.depth_image(CAMERA)
    drawn = spatial.transform_points(CAMERA.X_WC, unproject(depth, PERFECT.K)[depth > 0])
    assert np.percentile(KDTree(drawn).query(sim.depth_cloud(CAMERA))[0], 99.8) < 1e-4


def test_the_filter_removes_the_robot_and_little_else(sim):
    view = View.from_depth(sim.depth_image(CAMERA), PERFECT.K, CAMERA.X_WC)
    kept = RobotFilter(sim.robot.description()).apply(view, sim.link_pose)
    assert np.nanmax(view.points[..., 2]) > 0.6
    assert np.nanmax(kept.points[..., 2]) < 0.2
    assert kept.is_seen.sum() > 0.9 * (view.points[..., 2] < 0.2).sum()


def test_the_heap_lies_in_its_bin_and_objects_touch(sim):
    middles = np.array([sim.object_pose(item.name)[:3, 3] for item in sim.scene.objects])
    assert (np.abs(middles[:, :2] - [0.47, -0.22]) < [0.2, 0.15]).all()
    names = {item.name for item in sim.scene.objects}
    assert sum(bool(sim.take_touches(name).others & names) for name in names) >= 3


def test_noise_grows_as_depth_squared_and_neighbours_share_it():
    sensor, rng = dataclasses.replace(PERFECT, range_noise=0.0025), np.random.default_rng(0)
    near, far = (with_faults(np.full((120, 160), z), sensor, rng) - z for z in (0.5, 1.0))
    assert (near.std(), far.std()) == pytest.approx((0.0025 / 4, 0.0025), rel=0.05)
    assert np.corrcoef(far[:, 1:].ravel(), far[:, :-1].ravel())[0, 1] > 0.7


def test_an_edge_drops_out_and_flies_and_a_grazed_surface_has_no_depth():
    sensor = Sensor(width=160, height=1200, noise=0, range_noise=0, warp=0, baseline=0, holes=0)
    rng = np.random.default_rng(0)
    step = with_faults(np.tile(np.repeat([0.5, 0.6], 80), (1200, 1)), sensor, rng)
    assert np.mean(step[:, 79:81] == 0) == pytest.approx(0.4, abs=0.04)
    assert np.mean(np.abs(step[:, 79:81] - 0.55) < 0.0499) == pytest.approx(0.15, abs=0.03)
    assert (step[:, :79] == 0.5).all()
    for angle, is_seen in ((0.1, False), (0.3, True)):
        slope = np.tile(0.5 + np.arange(9) * 0.5 / sensor.K[0, 0] / np.tan(angle), (9, 1))
        assert bool(with_faults(slope, sensor, rng)[4, 4]) == is_seen


def test_the_calibration_is_2_mm_and_a_third_of_a_degree_off():
    error = spatial.pose_error(CAMERA.X_WC, miscalibrated(Camera(CAMERA.X_WC), np.random.default_rng(0)).X_WC)
    assert np.linalg.norm(error.reshape(2, 3), axis=1) == pytest.approx([0.002, np.radians(0.3)], rel=0.01)


def test_a_stereo_shadow_is_as_wide_as_the_step_in_disparity():
    exact, sensor = np.ones((120, 160)), dataclasses.replace(PERFECT, baseline=0.1)
    exact[:, 80:] = 0.5
    lost = np.flatnonzero(with_faults(exact, sensor, np.random.default_rng(0))[60] == 0)
    assert lost.max() == 79 and len(lost) == pytest.approx(0.1 * sensor.K[0, 0] * (2 - 1), abs=1.5)


def test_swells_are_broad_and_holes_take_their_share():
    sensor, rng = dataclasses.replace(PERFECT, warp=0.002, holes=0.05), np.random.default_rng(0)
    depth = with_faults(np.ones((960, 1280)), sensor, rng)
    errors = np.where(depth > 0, depth - 1, np.nan)
    assert (np.mean(depth == 0), np.nanstd(errors)) == pytest.approx((0.05, 0.002), rel=0.15)
    assert np.nanstd(errors[:, 5:] - errors[:, :-5]) < 0.0006


def test_a_camera_rides_on_its_link_and_gets_no_depth_from_glass():
    scene, wrist = load_scene(), Camera(spatial.pose([0.06, 0, -0.04]), PERFECT, "grasp_frame")
    seen = []
    for no_depth in (False, True):
        brick = dataclasses.replace(
            scene.objects[0], X_WO=spatial.pose([0.37, -0.08, 0.035]), no_depth=no_depth
        )
        sim = Simulator(load_robot("panda"), scene.with_objects(brick))
        depth = sim.depth_image(wrist)
        p_W = spatial.transform_points(sim.camera_now(wrist).X_WC, unproject(depth, PERFECT.K)[depth > 0])
        seen.append(np.isclose(p_W[:, 2], 0.06, atol=0.001).sum())
    assert seen[0] > 300 and seen[1] == 0
