"""Sweeps with a question: the two papers, the ablations, and grids of the user's own."""
