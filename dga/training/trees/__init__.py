"""Fit scikit-learn's trees, and export them to the model's arrays."""
