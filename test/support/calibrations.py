"""A camera whose pose is told 50 mm and 10° off, and its calibration in the simulator."""

import dataclasses
import itertools

import numpy as np
from support.pick_cell import planner

from grasp_planner import spatial
from grasp_planner.perception import View
from grasp_planner.perception.calibration import RobotSurface, Sighting, calibrate
from grasp_planner.pick_place.calibration_postures import postures_for
from grasp_planner.sim import Camera, Sensor, Simulator, load_scene, look_at
from grasp_planner.world import World

SENSOR = Sensor(width=640, height=480, field_of_view=0.836, position_error=0.05, angle_error=np.radians(10))
SCENE = dataclasses.replace(load_scene("heap"), objects=())
BIN = SCENE.bins[0].X_WB[:3, 3]


def calibrated(name, seed, is_on_wrist, count=10):
    """The result, and its error at the bin in m and rad. A wrist camera looks at the bin from home."""
    rng, chosen = np.random.default_rng(seed), planner(name)
    sim = Simulator(chosen.robot, SCENE, seed)
    mount = chosen.robot.flange_frame if is_on_wrist else chosen.robot.base_frame
    camera = Camera(look_at(rng.uniform([0.6, -0.45, 0.75], [0.95, -0.05, 0.95]), BIN), SENSOR)
    camera = Camera(spatial.pose([0.09, 0, 0.04]), SENSOR, mount) if is_on_wrist else camera
    surface, sightings = RobotSurface(chosen.urdf, "collision"), []
    for q in itertools.islice(
        postures_for(chosen, World(SCENE.obstacles), camera.X_WC, is_on_wrist, seed), count
    ):
        sim.reset(seed, q)
        X_MW, view = spatial.invert(sim.link_pose(mount)), View.from_depth(sim.depth_image(camera), SENSOR.K)
        sightings.append(Sighting(view, surface.at(lambda link, X_MW=X_MW: X_MW @ sim.link_pose(link))))
    result = calibrate(sightings, camera.X_WC)
    sim.reset(seed)
    X_WC = sim.true_camera(camera).X_WC
    X_WE = sim.link_pose(mount) @ result.X_MC @ spatial.invert(X_WC)
    angle = np.linalg.norm(spatial.pose_error(np.eye(4), X_WE)[3:])
    return result, np.linalg.norm(spatial.transform_points(X_WE, BIN) - BIN), angle
