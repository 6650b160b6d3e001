"""Drives for servos on a CAN bus."""
