"""The parts of `study`: the recipe, its cached stages, and the table."""
