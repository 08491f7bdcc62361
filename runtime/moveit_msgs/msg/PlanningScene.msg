# Without MoveIt's allowed collisions, padding, scales and colours, which nothing here reads.
string name
RobotState robot_state
string robot_model_name
geometry_msgs/TransformStamped[] fixed_frame_transforms
PlanningSceneWorld world
bool is_diff
