# Yield, or press with a force, along some axes of the tool. Repeat it, as a twist is repeated.
std_msgs/Header header        # its frame gives the axes. Empty: the base's.
geometry_msgs/Quaternion rotation  # optional: of the axes in that frame

string[] axes                 # those that yield, of x, y, z, rx, ry and rz. Empty: x, y and z. `none` for none.
geometry_msgs/Wrench wrench   # N and N·m that the tool should apply, on the axes that yield
geometry_msgs/Twist twist     # m/s and rad/s, added on every axis
geometry_msgs/Point point     # where both act, in the tool's frame
float64[] stiffness           # optional: of the contact on all six axes, in N/m and N·m/rad. With none, it is measured.
float64 max_force             # N: above it the arm stops and backs off. 0 takes 80.
string[] may_touch            # the bodies of the world that the hand and what it holds may touch
