# The verdict on one pose of the hand.
bool feasible
string outcome      # holds, or why not: too_wide, hits_object, hits_obstacle, no_contact, slips, too_heavy, unreachable
string reason       # the same in words
PlannedGrasp grasp  # filled when the pads meet the object, so also for too_heavy and unreachable
