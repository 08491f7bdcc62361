# An approach or a retreat. A zero direction or distance takes the default.
geometry_msgs/Vector3Stamped direction  # the way that the hand travels, in any TF frame; an empty one is the arm's base
float64 distance                        # m
