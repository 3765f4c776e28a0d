# @package _global_
defaults:
  - override /sampler: exact

score:
  _target_: sims.lab.oracle.FrozenSubspace
