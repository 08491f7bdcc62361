"""A task executive that tends a machine with the separate goals. The second bin stands for the machine.

ros2 launch grasp_planner sim.launch.py
python3 examples/tend_machine.py
"""

import sys

import rclpy
from geometry_msgs.msg import Point, Pose, PoseStamped
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.wait_for_message import wait_for_message
from shape_msgs.msg import SolidPrimitive

from grasp_planner.action import MoveTo, Pick, Place
from grasp_planner.msg import PlacedShape
from grasp_planner.srv import UpdateObstacles

PATIENCE = 180.0  # s. A goal ends by itself, unless the pick_place node is killed.


def box(name, size, pose):
    return PlacedShape(
        name=name, pose=pose, primitive=SolidPrimitive(type=SolidPrimitive.BOX, dimensions=size)
    )


DOOR = box("door", [0.42, 0.42, 0.01], PoseStamped(pose=Pose(position=Point(x=0.45, y=0.225, z=0.09))))


class Executive(Node):
    def __init__(self):
        super().__init__("executive")
        self.world = self.create_client(UpdateObstacles, "world/update")
        self.actions = {
            kind.Goal: ActionClient(self, kind, f"pick_place/{name}")
            for kind, name in ((MoveTo, "move_to"), (Pick, "pick"), (Place, "place"))
        }
        waits = (self.world.wait_for_service, *(client.wait_for_server for client in self.actions.values()))
        if not all(wait(PATIENCE) for wait in waits):
            sys.exit("The nodes are not running")

    def locate_part(self):
        """Put your own perception here."""
        seen, pose = wait_for_message(PoseStamped, self, "sim_arm/objects/brick/pose", time_to_wait=PATIENCE)
        if not seen:
            sys.exit("Cannot see the part")
        return box("part", [0.075, 0.05, 0.05], pose)

    def tell_world(self, **change):
        reply = self.reply(self.world.call_async(UpdateObstacles.Request(**change)))
        if not reply.success:
            sys.exit(reply.message)

    def attempt(self, what, goal):
        handle = self.reply(self.actions[type(goal)].send_goal_async(goal))
        result = self.reply(handle.get_result_async()).result
        print(f"{what}: {result.message}", flush=True)
        return result.error_code == result.SUCCEEDED

    def do(self, what, goal):
        if not self.attempt(what, goal):
            sys.exit("Stopped: this needs a person")

    def reply(self, future):
        rclpy.spin_until_future_complete(self, future, timeout_sec=PATIENCE)
        if not future.done():
            sys.exit("A node stopped answering")
        return future.result()


def main():
    rclpy.init()
    cell = Executive()
    pick, home = Pick.Goal(object=PlacedShape(name="part"), mass=0.2, friction=0.6), MoveTo.Goal(named="home")

    cell.tell_world(add=[cell.locate_part(), DOOR])
    cell.do("Take the blank", pick)
    cell.do("Wait with it", home)
    if not cell.attempt("Is the way free?", Place.Goal(surface="target", plan_only=True)):
        cell.tell_world(remove=["door"])  # once your machine says that its door is open
    cell.do("Load it slowly", Place.Goal(surface="target", speed=0.3))
    cell.do("Stand clear", home)

    # The machine works. The world still knows where the part was put, so nothing need look for it.
    cell.do("Unload it", pick)
    cell.do("Put it back", Place.Goal(surface="source", allow_turn=True))
    print("The part is done")


if __name__ == "__main__":
    main()
