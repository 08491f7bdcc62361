# The simulator's ground truth, to judge a run by. Poses are in the header's frame.
std_msgs/Header header
SimObject[] objects
geometry_msgs/Pose grasp_pose  # the grasp frame, between the pads
float64 gripper_width          # m
float64 pad_force              # N on each pad
float64 contact_force          # N that all else applies to the hand and to what it holds
string[] collisions            # "LINK with OTHER", for each pair that has collided since the last reset
