"""Learning control for underactuated robots."""
