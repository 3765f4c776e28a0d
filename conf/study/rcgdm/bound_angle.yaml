title: The whole bound on the subspace angle
tags: [linear, bounds]
meets: [linear reward, Gaussian latent]
strains: ["data on a subspace: without ambient noise, d points would fix it"]
settings: {ambient: 0.1, d: 4, D: 16, nu: 0.125, seeds: 32}
# The bound is loose by a factor that shrinks as it nears 1. So n1 keeps it at 0.01 while the rest move.
derive:
  n1: ceil(1e4 * (D*d^2 + D^2*d) / latent.smallest^2)
paths:
  n1:
    sweep: {n1: {start: 1e4, stop: 1e12, factor: 100}}
  d:
    settings: {D: 256}
    sweep: {d: [2, 4, 8, 16, 32]}
  D:
    sweep: {D: [16, 32, 64, 128, 256]}
  smallest:
    sweep: {latent.smallest: [1, 0.1, 0.01, 1e-3, 1e-4]}
faults:
  - name: few
    title: only n1^(1/3) designs
    paths: {n1: {sweep: {n1: {start: 2^30, stop: 2^46, factor: 16}}, derive: {starve_n1: ceil(n1^(2/3))}}}
claims:
  - claim: 21
    statement: The angle is at most a constant times √((Dd² + D²d)/n1) / λ_min(Σ).
    metric: angle
    bound: sqrt((D*d^2 + D^2*d) / n1) / latent.smallest
    along: {n1: n1, d: d, D: D, smallest: 1/latent.smallest}
    mark: reconstructed
    theorem: Theorem 5.4
    caveat: The angle behaves as the square of this bound, so the bound is loose wherever it is below 1. V comes from an SVD, of designs with ambient noise of 0.1.
