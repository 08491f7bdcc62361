# One contact with the object.

geometry_msgs/Point position
geometry_msgs/Vector3 normal    # points into the object; any length but zero
geometry_msgs/Point[] vertices  # of a line, planar or pad contact, in place of the position

# frictionless, frictional, soft, soft_elliptic, line, planar, pad or suction.
# Empty: the vertices, or else the fidelity, pick one.
string model
float64 friction 0.5
float64 torsion 0.005  # m: the greatest torque about the normal, for each newton of normal force

# For suction
float64 radius   # m, of the lip. For a pad: how far its centre of pressure can shift; zero sets no limit.
float64 preload  # the fraction of the vacuum force that bends the lip to a curved face
