"""One file for each method: what it attaches to a network, what trains, and how that is saved."""
