"""The safety state round each step: commands, feedback, guards and output."""
