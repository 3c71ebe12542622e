"""Split a label into dictionary words."""
