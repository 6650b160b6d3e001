"""The wire protocol, the serial plant and the virtual board."""
