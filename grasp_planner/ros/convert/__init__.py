"""Messages to and from the core's types. What comes in is checked."""
