"""Hydra configuration, installed as `sims.conf`."""
