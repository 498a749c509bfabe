"""Examples, label schemes, reading and writing."""
