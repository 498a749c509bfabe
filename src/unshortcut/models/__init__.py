"""The mixture layer, where it attaches, the expert gate and the saved format."""
