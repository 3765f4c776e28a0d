title: The whole bound on the reward error
tags: [linear, bounds]
meets: [data on a subspace, linear reward, Gaussian latent]
settings: {d: 4, D: 16, nu: 0.125, n2: 1e9, seeds: 256}
paths:
  n2:
    sweep: {n2: {start: 1e4, stop: 1e12, factor: 100}}
  d:
    settings: {D: 64}
    sweep: {d: [2, 4, 8, 16, 32]}
  D:
    sweep: {D: [16, 32, 64, 128, 256]}
  a:
    sweep: {a: {start: 16, stop: 4096, factor: 4}}
  smallest:
    sweep: {latent.smallest: [1, 0.1, 0.01, 1e-3, 1e-4]}
faults:
  - name: few
    title: only n2^(2/3) labels
    settings: {seeds: 64}
    paths: {n2: {derive: {starve_n2: ceil(n2^(1/3))}}}
  - name: penalty
    title: a fixed penalty that swamps the weakest direction
    paths: {smallest: {settings: {lam: 1e4, seeds: 512}}}
claims:
  - claim: 23
    statement: The reward error is at most a constant times σ·√(shift·d/n2).
    metric: e1
    bound: sigma * sqrt(shift * d / n2)
    along: {n2: n2, d: d, D: D, a: a, smallest: 1/latent.smallest}
    mark: reconstructed
    theorem: The linear setting
    caveat: The mean error is about σ·√(2·shift/(π·n2)), so the bound is loose by √d.
