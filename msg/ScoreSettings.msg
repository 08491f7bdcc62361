# Settings for one request. A field left at zero, false or empty takes the scorer's parameter of that name.

float64 max_normal_force  # N for each contact; inf for no limit
bool require_force_closure
float64 torque_scale      # m
uint16 cone_edges
string fidelity
string rank_by
string[] metrics

# With samples above 0, robustness is estimated under exactly the noise below, where 0 means none.
uint32 samples
uint32 seed
float64 position_noise        # m
float64 rotation_noise        # rad
float64 friction_noise        # fraction
float64 mass_noise            # fraction
float64 center_of_mass_noise  # m

float64 max_vacuum  # Pa that suction cups can draw, below the air's pressure
