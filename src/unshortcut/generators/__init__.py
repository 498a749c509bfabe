"""Text edits and generators whose label or answer is known."""
