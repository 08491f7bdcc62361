"""Running plans on an arm and a hand."""
