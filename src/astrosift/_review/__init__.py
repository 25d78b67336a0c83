"""Labelling results by hand, in a browser."""
