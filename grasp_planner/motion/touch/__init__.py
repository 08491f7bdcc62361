"""Touch: the wrench on the tool, contact, compliance and weighing. docs/touch.md describes them."""
