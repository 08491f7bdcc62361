# In MoveIt this comes from octomap_msgs.
std_msgs/Header header
geometry_msgs/Pose origin
Octomap octomap
