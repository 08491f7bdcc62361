"""A check of a trajectory that shares nothing with the planner: Pinocchio's kinematics, and coal."""

import coal
import numpy as np
import pinocchio as pin

from grasp_planner.geometry import Box


class DenseCheck:
    """Of the links against boxes and cylinders, and of the given pairs of links."""

    def __init__(self, robot, fingers, link_pairs=()):
        urdf = robot.description()
        self._model = model = pin.buildModelFromXML(urdf)
        self._links = pin.buildGeomFromUrdfString(model, urdf, pin.GeometryType.COLLISION)
        self._columns = [model.joints[model.getJointId(name)].idx_q for name in robot.joints]
        self._rest = pin.neutral(model)
        for name, position in fingers.items():
            self._rest[model.joints[model.getJointId(name)].idx_q] = position
        names = [model.frames[shape.parentFrame].name for shape in self._links.geometryObjects]
        for a, b in np.ndindex(len(names), len(names)):
            if (names[a], names[b]) in link_pairs:
                self._links.addCollisionPair(pin.CollisionPair(a, b))

    def collides(self, obstacles, trajectory, spacing=0.004):
        return self.collides_on(obstacles, trajectory.positions(trajectory.sample_times()), spacing)

    def collides_on(self, obstacles, path, spacing=0.004):
        """At postures that are no more than `spacing` rad apart, on the lines between the rows of `path`."""
        along = np.append(0, np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1)))
        postures = np.transpose([np.interp(np.arange(0, along[-1], spacing), along, q) for q in path.T])
        return not all(map(self.among(obstacles), postures))

    def among(self, obstacles):
        """A function that says whether a posture is free."""
        shapes, data = self._links.copy(), self._model.createData()
        moving = [index for index, shape in enumerate(shapes.geometryObjects) if shape.parentJoint]
        for obstacle in obstacles:
            size = obstacle.shape.extents
            solid = (
                coal.Box(*size) if isinstance(obstacle.shape, Box) else coal.Cylinder(size[0] / 2, size[2])
            )
            added = shapes.addGeometryObject(
                pin.GeometryObject(obstacle.name, 0, pin.SE3(obstacle.X_WO), solid)
            )
            for index in moving:
                shapes.addCollisionPair(pin.CollisionPair(index, added))
        shape_data, q = pin.GeometryData(shapes), self._rest.copy()

        def is_free(posture):
            q[self._columns] = posture
            return not pin.computeCollisions(self._model, data, shapes, shape_data, q, True)

        return is_free
