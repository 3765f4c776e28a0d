title: The kernel's errors against the data and the stopping time, each moved on its own
tags: [holder, kernel]
controls: [control_kernel_links]
quick: false
meets: [data on a subspace, "Hölder reward (6.4)", "light-tailed latent (6.5)", "Lipschitz score (6.6), as far as a ReLU reward allows"]
strains: ["the score is the minimiser over all functions, and not over a class of networks"]
# With ν = 1, P_a has no detail finer than √t0 at these stopping times, as the rates need.
settings: {world: holder, latent: gaussian, score: kernel, D: 4, n2: 1024, nu: 1, pool: 1024, measures: [tv, score_error]}
sweep:
  n1: [1e7, 3e8, 1e10, 3e11, 1e13]
paths:
  d1:
    settings: {d: 1, seeds: 32}
    sweep: {t0: [1e-2, 3e-3, 1e-3, 3e-4, 1e-4]}
  d2:
    settings: {d: 2, seeds: 16}
    sweep: {t0: [1e-2, 6e-3, 3e-3, 1.5e-3, 7e-4]}
  d3:
    settings: {d: 3, seeds: 8}
    sweep: {t0: [0.06, 0.05, 0.04, 0.03, 0.02]} # a smaller t0 would need too fine a grid
claims:
  - &joint
    claim: 17
    case: the distance
    statement: The distance that is due to learning is proportional to n1^(−1/2)·t0^(−d/4).
    metric: tv_learn
    variable: [n1, 1/t0]
    exponent: [-1/2, d/4]
    by: [d]
    mark: derived
    theorem: The proof of Theorem 6.7
  - <<: *joint
    case: the score's error
    statement: The score's squared error falls as 1/n1, and grows at most as t0^(−max(d/2, 1)).
    metric: score_error
    exponent: [-1, "max(d/2, 1)"]
    caveat: The bulk of the law gives t0^(−d/2). Beyond the outermost data the error is their distance over t0, which adds a term in 1/t0. The grid ends the latent's tails, and so hides a logarithm of n1.
  - claim: 20
    statement: The distance that is due to learning is at most half the score's error ε.
    metric: tv_learn
    bound: sqrt(score_error) / 2
    constant: 1
    variable: [n1, 1/t0]
    by: [d]
    mark: reconstructed
    theorem: The proof of Theorem 6.7
    kind: identity
    caveat: Girsanov's theorem and Pinsker's inequality make it true. The ratio shows how little this link loses.
