# @package _global_
process:
  _target_: rcgdm.process.RectifiedFlow

t0: 0.05
T: 0.999
