Digital[] digital_in_states
Digital[] digital_out_states
