"""Work out an input's format from its first bytes."""
