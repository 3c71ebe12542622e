"""Turn results into text. Printing is left to the caller."""
