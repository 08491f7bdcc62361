# One body of the world. Its shape is in flat arrays, which cost a receiver almost nothing to read.

string name   # a label: several bodies may share one
string owner  # what put it there: scene, update, diff_ik, goal, or hand for the body that is held

uint8 FIXED=0
uint8 FREE=1  # it was set down by a place
uint8 HELD=2
uint8 state

geometry_msgs/Pose pose  # in the header's frame; of a held body, in the grasp frame

shape_msgs/SolidPrimitive primitive  # or else:
float64[] points                     # x, y and z of each vertex of a mesh, or point of a cloud
uint32[] faces                       # three vertices for each triangle; none for a cloud

Hold[<=1] hold  # of a held body
