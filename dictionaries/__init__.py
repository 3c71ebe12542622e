"""The word lists. See README.md here for their licence and credit."""
