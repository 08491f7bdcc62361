"""A task executive for tests and the soak, beside sim.launch.py."""

from rclpy.action import ActionClient
from support.ros_graph import Probe

from grasp_planner.action import PickPlace
from grasp_planner.msg import SimState
from grasp_planner.ros.convert.standard import pose_from_message
from grasp_planner.ros.pick_place.goals import goal_message
from grasp_planner.sim import load_scene
from grasp_planner.srv import ResetSim
from grasp_planner.trials import goal_in_bin


class PickClient(Probe):
    def __init__(self, **kwargs):
        super().__init__("pick_client", **kwargs)
        self.scene, self.state, self.phases = load_scene(), None, []
        self.action = ActionClient(self, PickPlace, "pick_place/pick_place")
        self.create_subscription(SimState, "sim_arm/state", lambda state: setattr(self, "state", state), 1)

    def fresh_goal(self, seed):
        """Reset the simulator, and return the goal that moves its brick."""
        self.wait_for(self.action.server_is_ready, "pick_place")
        state = self.call(ResetSim, "sim_arm/reset", ResetSim.Request(seed=seed)).state
        self.next_state()
        brick = self.scene.objects[0]
        goal = goal_in_bin(self.scene, brick, brick.shape, pose_from_message(state.objects[0].pose))
        return goal_message(goal, brick.name, state.header.frame_id)

    def start(self, goal):
        self.phases = phases = []
        sent = self.action.send_goal_async(goal, lambda message: phases.append(message.feedback.phase))
        return self.result_of(sent, "the goal to be accepted")

    def finish(self, handle):
        return self.result_of(handle.get_result_async(), "the goal to end")

    def reach(self, phase):
        self.wait_for(lambda: phase in self.phases, f"the phase {phase}")

    def next_state(self):
        self.state = None
        return self.wait_for(lambda: self.state, "the simulator's state")
