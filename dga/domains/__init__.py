"""Parse host names, and find the registrable domain in each."""
