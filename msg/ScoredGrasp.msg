# The verdict on one candidate. NaN is a value that is not known.

uint8 HOLDS=0
uint8 TOO_HEAVY=1
uint8 ESCAPES=2
uint8 NO_CLOSURE=3
uint8 SOLVER_FAILED=4

string id
uint32 index  # the candidate's place in the input
bool feasible
uint8 outcome
string reason

float64 required_force  # N; inf when no force holds the load
float64 max_mass        # kg that the force limit holds
bool force_closure
float64 epsilon

# All in the object's frame.
Contact[] contacts
geometry_msgs/Wrench[] contact_wrenches  # each about its contact's position
geometry_msgs/Twist escape_twist         # of the centre of mass, when the outcome is ESCAPES

string[] metric_names  # those asked for, and hold_probability and mean_epsilon under noise
float64[] metric_values

# For suction cups, whose required_force is the vacuum force of the largest
float64 required_vacuum  # Pa below the air's pressure; NaN with no cup
string failure           # how they would let go: pull, shear, peel or twist
