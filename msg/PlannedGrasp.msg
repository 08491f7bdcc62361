# A grasp. Its frame sits between a jaw's open pads, or on a cup's lip: +z approaches and y closes.

geometry_msgs/PoseStamped pose     # in world_frame
geometry_msgs/Pose pose_in_object

float64 width           # m between the closed pads, or the cup's diameter
float64 opening         # m to approach with; collisions were checked at this opening
float64 required_force  # N on each pad, or of vacuum force, to hold the object still
float64 robustness      # the chance that the pick succeeds
float64 quality         # 0 to 1; it orders the grasps of one reply

Contact[] contacts      # each pad's, or the cup's, in the object's frame, as ScoreGrasps takes them
FingerGrip[<=1] fingers # of a hand that has them
