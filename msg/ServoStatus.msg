# What diff_ik is doing, and every reason why. docs/nodes/diff_ik.md lists the reasons.
std_msgs/Header header

string WAITING=waiting    # for something that it needs before it can start
string IDLE=idle          # no command is in force
string TRACKING=tracking
string SLOWED=slowed      # by a limit, in the commanded direction
string BLOCKED=blocked    # by a limit; a command in another direction can still move it
string HALTED=halted      # by a pause or a fault in its inputs: ramping to rest, or at rest
string state

string[] reasons          # such as joint_position, collision or stale_joint_states
string[] details          # for each reason: the joints, the pair of bodies or the fault

float64 speed_fraction    # of the command, achieved in the last step
float64 command_age       # s since the last command arrived; infinite before the first
float64 joint_state_age   # s since the arm's longest-silent joint was reported
uint32 obstacle_count     # the world's and the running goal's
float64 speed_scale 1.0   # the parameter of that name

geometry_msgs/Wrench[<=1] wrench  # what the world applies to the tool, in the base's axes; none with no working sensor
float64 least_force               # N: the lightest touch that the sensor feels for certain; 0 with no sensor
Weight[<=1] weight                # of what was lifted, after `set_payload` asked for it
