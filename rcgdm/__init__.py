"""Reward-conditioned generation via diffusion models (arXiv:2403.13219)."""
