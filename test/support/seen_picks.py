"""What the five-line executive does, without ROS: look, then pick each thing in a frame of its own."""

from support.pick_cell import planner

from grasp_planner import spatial
from grasp_planner.perception import RobotFilter, View, perceive
from grasp_planner.perception.updates import known_bodies, object_names, view_edit
from grasp_planner.pick_place import Executor, Pick
from grasp_planner.sim import Simulator, load_scene
from grasp_planner.trials import SimulatedCell
from grasp_planner.world import World


class SeeingCell:
    def __init__(self, robot="panda", scene="three_objects", seed=0):
        self.planner = planner(robot)
        self.sim = Simulator(self.planner.robot, load_scene(scene), seed)
        self.ports = SimulatedCell(self.sim, self.planner).ports(World(self.sim.scene.obstacles))
        self._robot = RobotFilter(self.planner.urdf)

    def look(self, region=None, knows_the_floor=True):
        """A goal for each thing in view."""
        camera, surroundings = self.sim.scene.cameras[0], self.ports.surroundings
        view = View.from_depth(self.sim.depth_image(camera), camera.sensor.K, camera.X_WC)
        known = known_bodies(surroundings.world) if knows_the_floor else ()
        heap = perceive(self._robot.apply(view, self.sim.link_pose), region=region, known=known)
        names = object_names(surroundings.world, heap)
        surroundings.edit(view_edit(surroundings.world, heap))
        goals = []
        for name, thing in zip(names, heap.objects, strict=True):
            shape, center = thing.in_frame(spatial.invert(X_WO := thing.box[0]))
            goals.append(Pick(shape=shape, X_WO=X_WO, body=name, center_of_mass=center))
        return goals

    def run(self, goal, **more):
        return Executor(self.planner, self.ports).run(goal, **more)
