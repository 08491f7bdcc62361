# What a hand with fingers does in one grasp. A posture has a position for each of the hand's joints, in rad.

float64[] open_posture    # to approach with, and to release to
float64[] closed_posture  # with the fingers on the object
float64[2] forces         # N: the grip force that just holds the object, and the greatest
float64[] squeezes        # the posture to command for the first of those, and then that for the second
float64[] torque_rows     # limits x contacts x 6: each motor's limit, on the contacts' wrenches
