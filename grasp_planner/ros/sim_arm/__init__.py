"""The sim_arm node."""
