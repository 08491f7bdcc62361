"""Goals that are planned, recorded and shown."""

from grasp_planner import spatial
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.pick_place import Pick, PickGoal
from grasp_planner.pick_place.records import record_bytes
from grasp_planner.world import World

NAME = "</script><img src=x onerror=document.title='run'>@SCRIPT@ <!-- wall"
TABLE = Obstacle("table", Box([1.1, 1.2, 0.05]), spatial.pose([0.3, 0, -0.025]))
WALL = Obstacle(NAME, Box([0.5, 0.02, 0.3]), spatial.pose([0.5, 0.1, 0.15]))
BRICK = {"shape": Box([0.075, 0.05, 0.05]), "mass": 0.2, "X_WO": spatial.pose([0.45, -0.2, 0.025])}
CARRY = PickGoal(**BRICK, X_WO_placed=spatial.pose([0.45, 0.25, 0.025]))
TOO_WIDE = Pick(shape=Box([0.1, 0.11, 0.1]), mass=0.2, X_WO=spatial.pose([0.45, -0.2, 0.05]))


def attempt(planner, goal, *bodies):
    return planner.attempt(planner.state(World([TABLE, *bodies]), planner.robot.home), goal)


def save(planner, attempted, folder):
    (folder / "a.goal.zip").write_bytes(record_bytes(planner, attempted, f"ended: {attempted.result}"))
    return folder / "a.goal.zip"
