# Of a lifted object. The errors are two standard deviations.
float64 mass                        # kg
float64 mass_error
geometry_msgs/Point center_of_mass  # in the tool's frame. A lift cannot show its height, so that is left at the tool point's.
float64 center_error                # m, sideways
