# One body of the world. Its shape is in flat arrays, which cost a receiver almost nothing to read.

string name   # a label: several bodies may share one
string owner  # what put it there: such as scene, update, view or placed; hand for the body that is held

uint8 FIXED=0
uint8 FREE=1  # it was set down by a place
uint8 HELD=2
uint8 ATTACHED=3  # to a link of the robot
uint8 state

geometry_msgs/Pose pose  # in the header's frame; of a held body, in the grasp frame; of an attached one, in its link
string link              # that carries an attached body
string[] touch_links     # the other links that it may touch

shape_msgs/SolidPrimitive primitive  # or else:
float64[] points                     # x, y and z of each vertex of a mesh, or point of a cloud
uint32[] faces                       # three vertices for each triangle; none for a cloud

Hold[<=1] hold  # of a held body
