"""Checked legs of motion, and their timing."""
