# @package _global_
defaults:
  - override /sampler: exact

score:
  _target_: sims.lab.oracle.Oracle
  tilt: 0.0 # radians
