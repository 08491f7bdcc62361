"""An executor on the simulator, through the ports that the node's executor uses."""

import dataclasses
import functools

from grasp_planner.geometry import Obstacle
from grasp_planner.pick_place import Executor, Hooks, MoveTo, Outcome, Pick, PickOptions, PickPlanner
from grasp_planner.robot import load_robot
from grasp_planner.sim import ForceSensor, Simulator, load_scene
from grasp_planner.trials import SimulatedCell, exact_model
from grasp_planner.world import Body, World
from grasp_planner.world.edit import Edit

HOME, WRIST_SENSOR = MoveTo(named="home"), ForceSensor()


@functools.cache
def planner(name="panda", **options):
    robot = load_robot(name)
    return PickPlanner(robot, robot.description(), PickOptions(**options))


class Cell:
    """An executor on the simulator, with the brick as a body of the world."""

    def __init__(self, name="panda", scene=None, force_sensor=WRIST_SENSOR, **changes):
        scene = scene or load_scene()
        self.item = dataclasses.replace(scene.objects[0], **changes)
        self.sim = sim = Simulator(
            load_robot(name), scene.with_objects(self.item, *scene.objects[1:]), 1, force_sensor
        )
        self.planner, self.at_each_period = planner(name), lambda: None
        self.cell = SimulatedCell(sim, self.planner, watch=lambda: self.at_each_period())
        self.ports = self.cell.ports(
            World([*scene.obstacles, Obstacle("brick", self.item.shape, self.brick)])
        )
        self.phases = []

    world = property(lambda self: self.ports.surroundings.world)
    brick = property(lambda self: self.sim.object_pose("brick"))

    def run(self, goal, observe=lambda goal: None, **more):
        """With a new executor each time, so that all it knows must be in the world."""
        self.phases = []
        hooks = Hooks(observe=observe, report=lambda progress: self.phases.append(progress.phase))
        result = Executor(self.planner, self.ports).run(goal, hooks, **more)
        assert not self.sim.collisions
        return result

    def do(self, goal):
        result = self.run(goal)
        assert result.outcome is Outcome.SUCCEEDED, result.message
        return result

    def pick(self, **more):
        return Pick(
            shape=self.item.shape, mass=self.item.mass, friction=0.6, X_WO=self.brick, body="brick", **more
        )

    def pick_place(self, **more):
        return dataclasses.replace(exact_model(self.sim, self.item), obstacles=(), body="brick", **more)

    def add(self, obstacle):
        self.ports.surroundings.edit(Edit(add=(Body.of(obstacle),)))

    def once(self, condition, action):
        def watch():
            if condition():
                self.at_each_period = lambda: None
                action()

        self.at_each_period = watch

    def once_in(self, phase, action):
        self.once(lambda: self.phases[-1:] == [phase], action)


def ends(plan, phase, arm):
    """The tool's poses at the start and at the end of a phase."""
    step, part = next((step, part) for step in plan.motions for part in step.parts if part.phase == phase)
    return [arm.tool_pose(step.trajectory.positions(time)) for time in (part.start, part.end)]


def duration(plan, phase):
    return sum(part.end - part.start for step in plan.motions for part in step.parts if part.phase == phase)
