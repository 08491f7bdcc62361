"""Each node is killed in each phase of a pick over ROS, and then all at once. The simulator judges.

./run python benchmark/kills.py [NODE...]
"""

import itertools
import os
import sys
from pathlib import Path

import psutil
from sensor_msgs.msg import JointState

from grasp_planner.action import PickPlace
from grasp_planner.msg import SimState
from grasp_planner.ros.convert.standard import seconds_from_message

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "test"))
from support.launched import launched
from support.pick_client import PickClient

NODES = ("diff_ik", "pick_place", "grasp_scorer", "command_watchdog", "world")
PHASES = ("planning", "pre_pick", "pick", "grasp", "post_pick", "pre_place", "place", "release", "post_place")
MOVING, INTO_PHASE = set(PHASES) - {"planning", "grasp", "release"}, 0.25  # s, by which the arm has speed
STILL, FALL, ALOFT = 0.01, 0.01, 0.05  # rad/s, m and m


class Killer(PickClient):
    def __init__(self, launch):
        super().__init__()
        self.launch, self.time, self.moved_at = psutil.Process(launch.pid), 0.0, 0.0
        self.create_subscription(JointState, "joint_states", self.on_joints, 1)
        self.states = self.record(SimState, "sim_arm/state", 100)

    def on_joints(self, message):
        self.time = seconds_from_message(message.header.stamp)
        if max(map(abs, message.velocity[:7])) > STILL:
            self.moved_at = self.time

    def endpoints(self, node):
        topic = "/pick_place/pick_place/_action/status" if node == "pick_place" else "/rosout"
        return {
            bytes(e.endpoint_gid) for e in self.get_publishers_info_by_topic(topic) if e.node_name == node
        }

    def has_dropped(self):
        """Whether the brick was ever aloft and not squeezed."""
        lying = self.states[0].objects[0].pose.position.z
        return any(s.objects[0].pose.position.z > lying + FALL and s.pad_force < 1 for s in self.states)

    def trial(self, seed, victims, phase):
        """The s until the arm was at rest, or None if the goal went on; and the faults."""
        goal = self.fresh_goal(seed)
        self.states.clear()
        ended = self.start(goal).get_result_async()
        self.wait_for(lambda: phase in self.phases or ended.done(), phase)
        due = self.time + (INTO_PHASE if phase in MOVING else 0.0)
        self.wait_for(lambda: self.time >= due)
        old, killed_at = {node: self.endpoints(node) for node in victims}, self.time
        faults = [f"it ended early: {ended.result().result.message}"] if phase not in self.phases else []
        for child in [c for c in self.launch.children() if Path(c.cmdline()[1]).name in victims]:
            child.kill()
        is_lost = "pick_place" in victims
        result = None if is_lost else self.result_of(ended, "the goal to end", 120).result
        for node in victims:
            self.wait_for(lambda n=node: (now := self.endpoints(n)) and not now & old[n], f"{node} to return")
        self.wait_for(lambda: self.time > self.moved_at + 0.5, "the arm to stop")
        stopping, brick = max(self.moved_at - killed_at, 0.0), self.next_state().objects[0]
        if brick.pose.position.z > ALOFT:
            code = self.finish(self.start(goal)).result.error_code
            faults += ["a new pick was not refused"] * (code != PickPlace.Result.STILL_HOLDING)
        has_succeeded = result is not None and result.error_code == PickPlace.Result.SUCCEEDED
        faults += ["a false success"] * (has_succeeded and brick.bin != "target")
        faults += ["a drop"] * self.has_dropped() + list(self.next_state().collisions)
        return None if has_succeeded else stopping, faults


def main():
    os.environ.pop("ROS_STATIC_PEERS", None)
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID=str(50 + os.getpid() % 50))
    is_faulty, seeds = False, itertools.count(100)
    with launched("sim.launch.py", respawn="true", log_level="warn") as run:
        killer = Killer(run.process)
        for name, phase in itertools.product(sys.argv[1:] or (*NODES, "all"), PHASES):
            stopping, faults = killer.trial(next(seeds), NODES if name == "all" else [name], phase)
            ending = "succeeded" if stopping is None else f"at rest after {stopping:.2f} s"
            print(f"{name} in {phase}: {ending}", *faults, sep="; ", flush=True)
            is_faulty |= bool(faults)
        run.interrupt()
    return is_faulty


if __name__ == "__main__":
    sys.exit(main())
