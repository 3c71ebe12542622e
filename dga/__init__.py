"""Detect algorithmically generated domain names."""

__version__ = "0.1.0"
