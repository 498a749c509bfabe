"""One file for each backend: texts in, predictions out. With batching, devices and precision."""
