# @package _global_
defaults:
  - override /sampler: exact

score:
  _target_: rcgdm.scores.gaussian.GaussianClass
