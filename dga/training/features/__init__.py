"""Learn the tables that features are computed from."""
