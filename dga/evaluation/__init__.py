"""Measure a model's detection and false-positive rates on names of known class."""
