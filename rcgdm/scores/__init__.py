"""Conditional scores and their learners: step 3 of Algorithm 1."""
