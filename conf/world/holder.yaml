# @package _global_
defaults:
  - override /score: subspace
  - override /reward: features
  - override /latent: uniform

world:
  _target_: sims.worlds.holder.Holder
  alpha: ${alpha}

# At d = 16 the nonparametric rates are too slow to see.
d: 2
D: 16
sigma: 0.5
a: 1.0
