"""Add learned rules and new thresholds to a trained model."""
