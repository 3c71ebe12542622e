"""Recognise which entry of `formats.py` an input is, from its first bytes. `recognise` is the entry point."""
