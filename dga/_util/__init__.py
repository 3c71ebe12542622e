"""Plumbing that knows nothing about domain names."""
