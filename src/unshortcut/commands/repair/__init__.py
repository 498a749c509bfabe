"""The stages of `repair`: hold data out, plan, draw training rows, choose, and report."""
