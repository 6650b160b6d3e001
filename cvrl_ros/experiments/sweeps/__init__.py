"""Many runs over a grid of settings: on every core or on a cluster, saved one by one, and resumable."""
