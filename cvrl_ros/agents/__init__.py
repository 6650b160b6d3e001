"""The learning agents, the baselines and their policy files."""
