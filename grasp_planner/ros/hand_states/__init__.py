"""The hand_states node."""
