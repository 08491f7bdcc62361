"""One pick and place through the plain action, as a client in any language would send it.

ros2 launch grasp_planner sim.launch.py
python3 examples/plain_actions.py
"""

import copy
import sys

import rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.action import ActionClient
from rclpy.wait_for_message import wait_for_message
from shape_msgs.msg import SolidPrimitive

from grasp_planner.action import PickPlace
from grasp_planner.msg import PlacedShape

PATIENCE = 180.0  # s. A goal ends by itself, unless the pick_place node is killed.


def reply(future):
    rclpy.spin_until_future_complete(node, future, timeout_sec=PATIENCE)
    return future.result() or sys.exit("pick_place stopped answering")


rclpy.init()
node = rclpy.create_node("executive")
picker = ActionClient(node, PickPlace, "pick_place/pick_place")
if not picker.wait_for_server(PATIENCE):
    sys.exit("The nodes are not running")

# Put your own perception here.
seen, pose = wait_for_message(PoseStamped, node, "sim_arm/objects/brick/pose", time_to_wait=PATIENCE)
if not seen:
    sys.exit("Cannot see the brick")
brick = SolidPrimitive(type=SolidPrimitive.BOX, dimensions=[0.075, 0.05, 0.05])
place = copy.deepcopy(pose)
place.pose.position.x, place.pose.position.y = 0.45, 0.225

goal = PickPlace.Goal(
    object=PlacedShape(pose=pose, primitive=brick), place_pose=place, mass=0.2, allow_turn=True
)
result = reply(reply(picker.send_goal_async(goal)).get_result_async()).result
print(result.message)
sys.exit(result.error_code != result.SUCCEEDED)
