# @package _global_
process:
  _target_: rcgdm.process.VarianceExploding

t0: 0.1 # about the noise at which ou stops
T: 80.0
