"""The Plant interface, the safety gate, the control loop and the episode runner."""
