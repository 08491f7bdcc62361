# A shape somewhere. Fill exactly one of primitive, mesh and cloud, in metres.

string name                     # a label, for messages and for removing it
geometry_msgs/PoseStamped pose  # of the shape's frame. An empty frame is the cloud's own, or else world_frame

shape_msgs/SolidPrimitive primitive  # BOX, SPHERE or CYLINDER
shape_msgs/Mesh mesh
sensor_msgs/PointCloud2 cloud        # x, y and z, and optionally normal_x, normal_y and normal_z
