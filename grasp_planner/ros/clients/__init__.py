"""Clients of drivers and of other nodes."""
