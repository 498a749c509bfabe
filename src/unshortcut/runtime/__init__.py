"""Batching, precision, devices and export."""
