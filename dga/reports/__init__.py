"""Render evaluations, studies, explanations and model facts for people. Printing is left to the caller."""
