"""A run's settings, folder and tables."""
