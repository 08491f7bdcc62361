# One thing that a camera saw. Everything is in the scorer's world_frame.

PlacedShape object                   # a cloud of its seen side and its estimated far side, as plan_grasps and pick take it
geometry_msgs/Point center_of_mass
geometry_msgs/Pose box_pose          # of the upright box round it
geometry_msgs/Vector3 box_size
float64 volume                       # m^3
float64 min_mass                     # kg, at each end of density_range
float64 max_mass
float64 covered                      # 0 to 1: how much of its outline lies under other things
bool in_container
