"""Recognise which entry of `formats.py` an input is, from its first bytes. `head` is the entry point."""
