title: The distance against the stopping time, for several sizes of the data
tags: [figures]
settings: {world: holder, latent: gaussian, score: kernel, D: 4, n2: 1024, nu: 0.25, pool: 4096, d: 1, measures: [tv], seeds: 8}
sweep:
  n1: {start: 1e4, stop: 1e10, factor: 100}
  t0: {start: 1e-6, stop: 0.33, factor: 3.16227766}
full:
  settings: {seeds: 16}
