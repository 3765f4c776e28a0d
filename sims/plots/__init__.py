"""Figures, drawn from stored rows and verdicts."""
