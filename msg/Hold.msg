# How a body is held: all that a place needs to know of the pick.

Contact[] contacts                  # in the body's frame
float64 width                       # m between the closed pads
float64 opening                     # m to open to, to let go
float64 grip_force                  # N on each pad, or of vacuum force
float64 mass                        # kg
geometry_msgs/Point center_of_mass  # in the body's frame
geometry_msgs/Pose picked_from      # where the body lay, in the arm's base frame
float64 contact_depth               # m by which it seemed to be sunk into what it lay on
bool stays                          # it was a body of the world, and keeps its name after a place
string owner                        # whose body it was
FingerGrip[<=1] fingers             # of a hand that has them
