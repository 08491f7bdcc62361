# The verdict on one pose of the hand.
bool feasible
string outcome      # holds, or why not, such as too_wide, too_curved, hits_obstacle, slips, too_heavy or unreachable
string reason       # the same in words
PlannedGrasp grasp  # filled when the hand meets the object, so also for too_heavy and unreachable
