"""Reward learners: step 1 of Algorithm 1."""
