"""`build`: one counter-set, augmented set or probe set."""
