"""One file for each shortcut: measure it, probe it, counter it."""
