"""CPU time and memory from a depth image to ranked grasps, at 640×480 and with ten times the pixels."""

import dataclasses
import pickle
import resource
import subprocess
import sys
import time
import tracemalloc

import numpy as np

from grasp_planner.grasping.heap import plan_heap
from grasp_planner.perception import View, perceive
from grasp_planner.robot.hands import load_gripper


def frames(kind, width, height):
    import scenes
    from floating_hand import FloatingHand

    for seed in range(1000, 1008):
        scene = scenes.KINDS[kind](seed, held_out=True)
        sim, camera = FloatingHand(scene, seed).sim, scene.cameras[0]
        camera = dataclasses.replace(
            camera, sensor=dataclasses.replace(camera.sensor, width=width, height=height)
        )
        yield sim.depth_image(camera), camera.sensor.K, camera.X_WC


def measure(views):
    """In a process without the simulator, so that its peak memory is the planner's."""
    hand, times = load_gripper("panda"), []
    for view in [views[0], *views]:
        start = time.process_time()
        plan_heap(perceive(View.from_depth(*view)), hand)
        times.append(time.process_time() - start)
    process = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    tracemalloc.start()
    plan_heap(perceive(View.from_depth(*views[0])), hand)
    arrays = tracemalloc.get_traced_memory()[1] / 2**20
    print(
        f"median {np.median(times[1:]):.3f} s, most {max(times[1:]):.3f} s,",
        f"arrays {arrays:.0f} MB, process {process:.0f} MB",
    )


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(pickle.load(sys.stdin.buffer))
    for case in () if sys.argv[1:] else (("pile", 640, 480), ("bin", 640, 480), ("bin", 2024, 1518)):
        print(*case, end=": ", flush=True)
        subprocess.run(
            [sys.executable, __file__, "measure"], input=pickle.dumps(list(frames(*case))), check=True
        )
