# Equal places in a grid, filled from a corner, a layer at a time. With no rows, there is no pattern.
uint16 rows      # along the y of the surface or region
uint16 columns   # along its x
uint16 layers    # 0 is 1
float64 gap      # m between neighbours; 0 takes 8 mm
bool alternate   # turn every second layer by a quarter turn
