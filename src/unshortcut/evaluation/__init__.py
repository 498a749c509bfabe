"""Scores, intervals and routing statistics."""
