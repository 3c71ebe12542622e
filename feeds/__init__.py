"""The catalogue of public feeds."""
