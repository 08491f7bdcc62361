"""On sim.launch.py: idle nodes' CPU, the brick's pick, and the control loop as large shapes arrive.

./run python benchmark/nodes_at_work.py [--no-shapes]
"""

import contextlib
import os
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import trimesh
from geometry_msgs.msg import Point, TwistStamped
from sensor_msgs_py.point_cloud2 import create_cloud_xyz32
from shape_msgs.msg import Mesh, MeshTriangle
from std_msgs.msg import Header

from grasp_planner.msg import PlacedShape, ServoStatus
from grasp_planner.srv import UpdateObstacles

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "test"))
from support.launched import launched
from support.pick_client import PickClient

IDLE_TIME, PICKS = 5.0, 4


def let_pass(client, seconds):
    until = time.monotonic() + seconds
    client.wait_for(lambda: time.monotonic() > until)


def idle_cpu(client, launch):
    nodes = {Path(child.cmdline()[1]).name: child for child in psutil.Process(launch.process.pid).children()}
    before = {name: sum(node.cpu_times()[:2]) for name, node in nodes.items()}
    let_pass(client, IDLE_TIME)
    used = (
        f"{name} {(sum(node.cpu_times()[:2]) - before[name]) / IDLE_TIME:.1%}" for name, node in nodes.items()
    )
    print("Idle, of one core:", ", ".join(used))


def picks(client):
    def simulated():
        stamp = client.next_state().header.stamp
        return stamp.sec + stamp.nanosec * 1e-9

    rows = []
    for seed in range(PICKS):
        goal, sent = client.fresh_goal(seed), time.monotonic()
        handle = client.start(goal)
        client.reach("pre_pick")
        planned, began = time.monotonic(), simulated()
        assert client.finish(handle).result.error_code == 0
        rows.append((planned - sent, time.monotonic() - planned, simulated() - began))
    planning, real, running = np.median(rows[1:], axis=0)
    print(
        f"The brick, median: planned in {planning:.2f} s; run in {running:.2f} simulated s, {real:.2f} real s"
    )


def large_shapes():
    ring = trimesh.creation.torus(0.3, 0.05, 500, 100).apply_translation([0, 0, 3])
    vertices = [Point(x=x, y=y, z=z) for x, y, z in ring.vertices.tolist()]
    triangles = [MeshTriangle(vertex_indices=face) for face in ring.faces.astype(np.uint32)]
    points = trimesh.sample.sample_surface(ring, 1_000_000, seed=0)[0]
    points = np.random.default_rng(0).normal(points, 0.001).astype(np.float32)
    yield "nothing", []
    yield "100,000 faces", [PlacedShape(name="large", mesh=Mesh(vertices=vertices, triangles=triangles))]
    yield "1,000,000 points", [PlacedShape(name="large", cloud=create_cloud_xyz32(Header(), points))]


def intake(client):
    """Gaps between the stamps of statuses, which the control loop sends every 20 ms as it holds still."""
    twists = client.connected_publisher(TwistStamped, "diff_ik/delta_twist_cmds")
    client.create_timer(0.05, lambda: twists.publish(TwistStamped()))

    statuses = client.record(ServoStatus, "diff_ik/status", 10_000)

    def longest_gap(shapes):
        statuses.clear()
        assert client.call(UpdateObstacles, "world/update", UpdateObstacles.Request(add=shapes)).success
        let_pass(client, 4.0)
        return 1000 * np.diff([s.header.stamp.sec + s.header.stamp.nanosec * 1e-9 for s in statuses]).max()

    for what, shapes in large_shapes():
        let_pass(client, 1.0)
        arrival, later = longest_gap(shapes), longest_gap([])
        print(f"{what}: the longest gap is {arrival:.0f} ms, and {later:.0f} ms at the next change")
        client.call(UpdateObstacles, "world/update", UpdateObstacles.Request(remove=[s.name for s in shapes]))


def main():
    os.environ.pop("ROS_STATIC_PEERS", None)
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID=str(50 + os.getpid() % 50))
    with launched("sim.launch.py", log_level="warn") as launch, contextlib.closing(PickClient()) as client:
        picks(client)
        idle_cpu(client, launch)
        if "--no-shapes" not in sys.argv:
            intake(client)
        launch.interrupt()


if __name__ == "__main__":
    main()
