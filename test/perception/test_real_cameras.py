"""What real cameras and real bins do: lenses, files, totes, swells and holes."""

import dataclasses
import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from support.calibrations import calibrated
from support.views import BLOCK, TABLE, camera_at, depth_inside, depth_of, solid

from grasp_planner import spatial
from grasp_planner.cli.main import main
from grasp_planner.errors import InputError
from grasp_planner.grasping.heap import plan_heap
from grasp_planner.perception import RobotFilter, View, perceive
from grasp_planner.perception.calibration import Sighting, calibrate
from grasp_planner.perception.camera_presets import CameraOptions, load_camera
from grasp_planner.perception.completion import Patch
from grasp_planner.perception.lens import unproject
from grasp_planner.robot import load_robot
from grasp_planner.sim import Simulator, load_scene

CAMERA = camera_at((-0.2, 0.05, 0.55))
K = CAMERA.sensor.K


@pytest.mark.parametrize(
    ("model", "d"),
    [
        ("plumb_bob", [-0.25, 0.06, 0.001, -0.002, 0]),
        ("rational_polynomial", [0.6, 0.05, 0, 0, 0.002, 0.94, 0.2, 0.015]),
        ("equidistant", [0.05, -0.01, 0, 0]),
    ],
)
def test_each_ray_projects_back_to_its_pixel_by_the_models_formula(model, d):
    p = unproject(np.ones((240, 320)), K, d, model)
    x, y = p[..., 0], p[..., 1]
    r2 = x * x + y * y
    if model == "equidistant":
        angle = np.arctan(r := np.sqrt(r2) + 1e-12)
        u = x * angle * (1 + d[0] * angle**2 + d[1] * angle**4) / r
    else:
        k1, k2, p1, p2, k3, k4, k5, k6 = [*d, 0, 0, 0][:8]
        radial = np.polyval([k3, k2, k1, 1], r2) / np.polyval([k6, k5, k4, 1], r2)
        u = x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x)
    assert K[0, 0] * u + K[0, 2] == pytest.approx(np.tile(np.arange(320.0), (240, 1)), abs=0.06)


def test_one_frame_gives_the_same_grasps_as_float32_and_as_float64():
    depth, hand = depth_of([TABLE, BLOCK], CAMERA), load_robot("panda").gripper
    first, second = (plan_heap(perceive(View.from_depth(depth.astype(t), K)), hand).grasps for t in "fd")
    assert first and np.array_equal([g.X_OG for g in first], [g.X_OG for g in second])


@pytest.mark.parametrize("name", ["frame.png", "frame.npy"])
def test_plan_reads_a_depth_image(name, tmp_path, capsys):
    depth, path = np.nan_to_num(depth_of([TABLE, BLOCK], CAMERA), posinf=0), tmp_path / name
    info = tmp_path / "camera.yaml"
    info.write_text(f"camera_matrix: {{rows: 3, cols: 3, data: {K.ravel().tolist()}}}")
    if name.endswith("png"):
        cv2.imwrite(str(path), np.rint(depth * 1000).astype(np.uint16))
        lens = ["--intrinsics", *map(str, K[[0, 1, 0, 1], [0, 1, 2, 2]])]
    else:
        np.save(path, depth * 1e4)
        lens = ["--camera-info", str(info), "--depth-scale", "0.0001"]
    assert main(["plan", str(path), *lens, "--json"]) == 0
    position = json.loads(capsys.readouterr().out)["grasps"][0]["position"]
    assert depth_inside(spatial.transform_points(CAMERA.X_WC, np.array(position)), BLOCK) > 0
    assert main(["plan", str(path)]) == 2


@pytest.mark.parametrize("seed", range(3))
def test_an_empty_tote_with_sloped_and_ribbed_walls_is_one_bin_with_nothing_in_it(seed):
    heap, robot = load_scene("heap"), load_robot("panda")
    tote = dataclasses.replace(heap.bins[0], taper=0.02, ribs=0.006)
    sim = Simulator(robot, dataclasses.replace(heap, bins=(tote,), objects=()), seed)
    view = View.from_depth(sim.depth_image(camera := heap.cameras[0]), camera.sensor.K, camera.X_WC)
    found = perceive(RobotFilter(robot.description()).apply(view, sim.link_pose, None))
    assert (len(found.containers), len(found.objects)) == (1, 0)
    (floor,) = [slab for slab in found.slabs if slab.name.endswith("/floor")]
    assert floor.X_WO[2, 3] + floor.shape.extents[2] / 2 == pytest.approx(tote.X_WB[2, 3] + 0.002, abs=0.003)


def test_a_swell_is_no_object_but_a_coaster_of_its_height_is():
    rows, columns = np.indices((240, 320))
    swell = 0.006 * np.exp(-((rows - 120) ** 2 + (columns - 160) ** 2) / 1200)
    coaster = solid((-0.04, 0.04), (-0.04, 0.04), (0, 0.006))
    depths = depth_of([TABLE], CAMERA) - swell, depth_of([TABLE, coaster], CAMERA)
    assert [len(perceive(View.from_depth(z, K, CAMERA.X_WC)).objects) for z in depths] == [0, 1]


def test_a_hole_in_the_depth_where_a_glass_stands_is_not_free_space():
    glass = solid((-0.035, 0.035), (-0.035, 0.035), (0, 0.1))
    depth = depth_of([TABLE], CAMERA)
    depth[depth_of([glass], CAMERA) < 9] = 0
    rest = perceive(View.from_depth(depth, K, CAMERA.X_WC)).rest
    assert rest[depth_inside(rest, glass) > -0.01, 2].max() > 0.06


def test_real_empty_bins_are_found_with_nothing_in_them(real_data):
    for name in ("tote_empty", "tray_empty"):
        frame = np.load(real_data / "frames" / f"{name}.npz")
        heap = perceive(View.from_depth(frame["depth"] * frame["unit"], frame["K"]))
        assert (len(heap.containers), len(heap.objects)) == (1, 0)


@pytest.mark.parametrize(("arm", "is_on_wrist"), [("panda", False), ("ur5e", True)])
def test_a_camera_50_mm_and_10_degrees_off_is_calibrated_from_the_arm(arm, is_on_wrist):
    result, shift, turn = calibrated(arm, 0, is_on_wrist, count=8)
    assert (result.doubt, shift < 0.002, turn < np.radians(0.3)) == ("", True, True)


def test_calibration_refuses_a_view_of_a_plane():
    points = np.random.default_rng(0).uniform([-0.15, -0.15, 0], [0.15, 0.15, 0], (3000, 3))
    flat = Sighting(
        View.from_depth(depth_of([TABLE], CAMERA), K), Patch(points, np.tile([0.0, 0, 1], (3000, 1)))
    )
    assert calibrate([flat], CAMERA.X_WC).doubt


def test_a_topic_is_rectified_by_its_name_and_a_preset_file_is_checked(tmp_path):
    topics = ["/a/image_rect_raw", "/a/image_rect", "/a/depth_registered", "/direct/image_raw", "/rect/image"]
    assert list(map(CameraOptions().is_rectified, topics)) == [True, True, True, False, False]
    (file := tmp_path / "mine.yaml").write_text("depth_topic: a/b\nempty_view: empty.png")
    assert Path(load_camera(file).empty_view) == tmp_path / "empty.png"
    file.write_text("depth_topc: a/b")
    with pytest.raises(InputError, match="did you mean 'depth_topic'"):
        load_camera(file)
