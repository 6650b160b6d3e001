"""`cvrl setup`: from a wired rig to a policy that has been tried on it."""
