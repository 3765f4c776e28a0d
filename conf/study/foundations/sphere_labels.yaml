title: The reward error on a circle
tags: [sphere]
keeps: [sampler]
meets: [linear reward]
strains: [the designs lie on a sphere]
settings: {support: sphere, D: 3, nu: 0.5, a: 0.5, pool: 1024, d: 1, score: oracle, t0: 0.2, sigma: 1, samples: 2, seeds: 96}
sweep:
  n2: {start: 2^5, stop: 2^17, factor: 8}
full: {settings: {seeds: 256}}
faults:
  - {name: penalty, title: a penalty of n2^0.7, settings: {seeds: 8}, derive: {lam: n2^0.7}}
claims:
  - claim: 21
    theorem: Curved data
    source: rcgdm
    mark: derived
    statement: The reward error still falls as n2^(−1/2).
    metric: e1
    variable: n2
    exponent: -1/2
