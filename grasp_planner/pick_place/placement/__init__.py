"""Where an object can be put down."""
