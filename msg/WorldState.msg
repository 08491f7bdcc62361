# Everything that is known to stand around the arm. An empty frame is the arm's base.
std_msgs/Header header
Body[] bodies
uint64 version  # grows with each change

# diff_ik's, kept here so that they outlive that node
bool paused
float64[<=1] speed_scale  # none until it has been set

# These let the followers give a restarted world node what it knew.
string history                # differs for each start of the node
string[] continues            # the earlier histories that it has taken in
uint64[] continued_versions   # for each of those, up to which version
string[] removed_from_scene
