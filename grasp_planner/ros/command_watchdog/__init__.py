"""The command_watchdog node."""
