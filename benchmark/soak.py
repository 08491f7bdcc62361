"""Picks over ROS for half an hour, with scoring requests alongside, while each node is killed and respawned.

    ./run python benchmark/soak.py [--minutes 30] [--flawed]

Kills come in mid-motion, and are over early, so that memory can then be watched in unbroken processes.
With --flawed, nothing is killed. The driver is noisy, late, lossy and slowed, and any stop is a fault.
"""

import argparse
import itertools
import os
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import psutil
import yaml
from sensor_msgs.msg import JointState
from std_msgs.msg import Empty

from grasp_planner.action import PickPlace
from grasp_planner.mechanics import Candidate, Contact, Load
from grasp_planner.motion.servo.watchdog import stops_topic
from grasp_planner.msg import ServoStatus
from grasp_planner.robot.controllers import USUAL_TOPICS
from grasp_planner.ros.convert.contacts import score_request
from grasp_planner.ros.convert.standard import seconds_from_message
from grasp_planner.srv import ScoreGrasps

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "test"))
from support.launched import launched
from support.pick_client import PickClient

NODES = ("diff_ik", "pick_place", "grasp_scorer", "command_watchdog", "world", "sim_arm")
CODES = {
    getattr(PickPlace.Result, name): name
    for name in dir(PickPlace.Result)
    if name.isupper() and "_TYPE" not in name and "SLOT" not in name
}
FLAWS = {"joint_noise": 0.001, "joint_lag": 0.04, "joint_loss": 0.05, "speed_slider": 0.2}
HUNG = 240.0  # s of real time
MOVING, STILL = 0.4, 0.01  # rad/s
STOP_LIMIT = 1.0  # s of simulated time
GROWTH_LIMIT = 0.05  # of a node's memory


def own_memory(process):
    """MiB, without the pages of files, which the kernel may take back and so hide a leak."""
    memory = process.memory_info()
    return (memory.rss - memory.shared) / 2**20


class Soak(PickClient):
    def __init__(self, launch):
        super().__init__()
        self.launch, self.speed, self.joint_time = psutil.Process(launch.pid), 0.0, 0.0
        self.outcomes, self.scored, self.faults, self.memory = Counter(), Counter(), [], []
        self.create_subscription(JointState, "joint_states", self.on_joints, 1)
        self.scorer = self.create_client(ScoreGrasps, "grasp_scorer/score_grasps")
        pinch = [Contact([-x * 0.03, 0, 0], [x, 0, 0], "soft", friction=0.5) for x in (1, -1)]
        self.request = score_request([Candidate(str(n), pinch) for n in range(50)], Load(0.5), 70.0)
        self.is_picking = False
        self.create_timer(1.0, self.ask_scorer)

    def on_joints(self, message):
        self.speed = max(map(abs, message.velocity[:7]))
        self.joint_time = seconds_from_message(message.header.stamp)

    def ask_scorer(self):
        def check(reply):
            self.scored[
                "right" if abs(reply.result().grasps[0].required_force - 4.905) < 1e-3 else "wrong"
            ] += 1

        if self.scorer.service_is_ready():
            self.scored["sent"] += 1
            self.scorer.call_async(self.request).add_done_callback(check)

    def process(self, node):
        return next(
            (p for p in self.launch.children() if any(w.endswith(f"/{node}") for w in p.cmdline())), None
        )

    def pick(self, seed, victim=None):
        handle = self.start(self.fresh_goal(seed))
        ended = handle.get_result_async()
        self.wait_for(lambda: ended.done() or ("pre_pick" in self.phases and self.speed > STILL))
        self.is_picking = True
        if victim:
            self.wait_for(lambda: ended.done() or ("clearance" in self.phases and self.speed > MOVING))
            self.kill(victim)
        if victim == "pick_place":  # its goal died with it, as any ROS action's would
            outcome = "lost with its server"
        else:
            outcome = CODES[self.result_of(ended, "the goal to end", HUNG).result.error_code]
        self.is_picking = False
        if outcome == "SUCCEEDED":
            self.wait_for(lambda: self.next_state().objects[0].bin == "target", "the brick in its bin")
        self.faults += [f"collision: {pair}" for pair in self.next_state().collisions]
        self.outcomes[f"{victim} killed: {outcome}" if victim else outcome] += 1
        if victim:
            self.await_return(victim)
        return outcome == "SUCCEEDED"

    def kill(self, node):
        self.old_endpoints, killed_at = self.endpoints(node), self.joint_time
        self.process(node).kill()
        if node in ("diff_ik", "pick_place"):
            self.wait_for(lambda: self.speed < STILL, "the arm to stop")
            print(
                f"{node} killed in mid-carry: the arm was at rest {self.joint_time - killed_at:.2f} s later"
            )
            if self.joint_time - killed_at > STOP_LIMIT:
                self.faults.append(f"the arm ran on after {node} died")

    def endpoints(self, node):
        topic = {"pick_place": "/pick_place/pick_place/_action/status", "sim_arm": "/sim_arm/state"}
        found = self.get_publishers_info_by_topic(topic.get(node, "/rosout"))
        return {bytes(endpoint.endpoint_gid) for endpoint in found if endpoint.node_name == node}

    def await_return(self, node):
        """Until the new process is in the graph and the old one has left it."""
        self.wait_for(
            lambda: (now := self.endpoints(node)) and not now & self.old_endpoints, f"{node} to return"
        )

    def note_stops(self):
        """From now on, each time that the servo halts or the watchdog acts is a fault."""
        halted = [False]

        def on_status(status):
            # A reset is a real jump.
            if status.state == ServoStatus.HALTED and not halted[0] and self.is_picking:
                self.faults.append(f"a false stop: {list(status.reasons)}")
            halted[0] = status.state == ServoStatus.HALTED

        self.create_subscription(ServoStatus, "diff_ik/status", on_status, 100)
        stops = stops_topic(USUAL_TOPICS["velocity"])
        self.create_subscription(Empty, stops, lambda _: self.faults.append("a stop by the watchdog"), 10)

    def run(self, seconds, victims):
        start, seeds = time.monotonic(), itertools.count()
        for victim in victims:
            self.pick(next(seeds), victim)
            if not self.pick(next(seeds)):
                self.faults.append(f"the pick after {victim}'s return failed")
        while time.monotonic() < start + seconds:
            if not self.pick(seed := next(seeds)):
                self.faults.append(f"pick {seed} failed")
            self.memory.append([time.monotonic(), *(own_memory(self.process(n)) for n in NODES)])
            print(f"{(time.monotonic() - start) / 60:.1f} min: {seed + 1} goals", file=sys.stderr)

    def report(self):
        print(*(f"{count} × {outcome}" for outcome, count in self.outcomes.items()), sep="\n")
        print(f"Scoring requests: {dict(self.scored)}")
        if len(self.memory) < 6:
            print("Too few picks to judge memory")
        else:
            first, last = np.array(self.memory)[[3, -1]]  # the first picks fill caches
            for node, before, after in zip(NODES, first[1:], last[1:], strict=True):
                print(
                    f"{node}: {before:.1f} to {after:.1f} MiB over the last {(last - first)[0] / 60:.0f} min"
                )
                self.faults += [f"{node} grew"] * bool(after > before * (1 + GROWTH_LIMIT))
        self.faults += ["a wrong score"] * self.scored["wrong"]
        print(f"Faults: {self.faults or 'none'}")
        return bool(self.faults)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--flawed", action="store_true")
    given = parser.parse_args()
    os.environ.pop("ROS_STATIC_PEERS", None)
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID=str(50 + os.getpid() % 50))
    with tempfile.NamedTemporaryFile("w") as file:
        yaml.safe_dump({"sim_arm": {"ros__parameters": FLAWS if given.flawed else {"joint_noise": 0}}}, file)
        with launched("sim.launch.py", respawn="true", log_level="warn", params_file=file.name) as run:
            soak = Soak(run.process)
            if given.flawed:
                soak.note_stops()
            soak.run(60 * given.minutes, () if given.flawed else NODES)
            run.interrupt()
    return soak.report()


if __name__ == "__main__":
    sys.exit(main())
