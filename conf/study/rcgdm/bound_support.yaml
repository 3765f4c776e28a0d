title: The whole bound on the distance from the support
tags: [linear, bounds]
meets: [data on a subspace, linear reward, Gaussian latent]
settings: {score: matched, d: 4, D: 16, nu: 0.125, n1: 4096, t0: 1e-4, seeds: 32}
paths:
  n1:
    sweep: {n1: {start: 1e4, stop: 1e16, factor: 1000}}
  d:
    settings: {D: 64}
    sweep: {d: [2, 4, 8, 16, 32]}
  D:
    sweep: {D: [16, 32, 64, 128, 256]}
  a:
    sweep: {a: {start: 16, stop: 4096, factor: 4}}
  smallest:
    sweep: {latent.smallest: [1, 0.1, 0.01, 1e-3, 1e-4]}
    derive: {n1: ceil(4096 / latent.smallest^2)}
claims:
  - claim: 22
    statement: The distance from the support is at most a constant times √(t0(D − d)) + √(angle·(a² + d)).
    metric: off_support
    bound: sqrt(t0 * (D - d)) + sqrt(angle * (a^2 + d))
    along: {n1: n1, d: d, D: D, a: a, smallest: 1/latent.smallest}
    mark: reconstructed
    theorem: Theorem 5.4
    kind: identity
    caveat: The bound takes the measured angle, so it is true of any subspace, even one that was never learned.
