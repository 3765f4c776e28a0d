title: The kernel's errors against the data and the stopping time, each moved on its own
tags: [holder, kernel]
quick: false
meets: [data on a subspace, "Hölder reward (6.4)", "light-tailed latent (6.5)"]
strains: ["the kernel integrates the labels' noise out, and is no network", "Lipschitz score (6.6): the latent is uniform, so that the data reach all of its support"]
settings: {world: holder, latent: uniform, score: kernel, D: 4, n2: 1024, nu: 0.25, pool: 1024, measures: [tv, score_error]}
sweep:
  n1: [1e9, 1e10, 1e11, 1e12, 1e13]
paths:
  d1:
    settings: {d: 1, seeds: 32}
    sweep: {t0: [1e-3, 4e-4, 1.5e-4, 6e-5, 2.5e-5]}
  d2:
    settings: {d: 2, seeds: 16}
    sweep: {t0: [4e-3, 2e-3, 1e-3, 5e-4, 3e-4]}
  d3:
    settings: {d: 3, seeds: 8}
    sweep: {t0: [0.03, 0.02, 0.015, 0.01, 0.007]} # a smaller t0 would need too fine a grid
faults:
  - name: few
    title: only n1^(3/4) designs
    variable: n1
    settings: {t0: 0.02}
    derive: {starve_n1: ceil(n1^(1/4)), seeds: "max(24, 96 / d^2)"}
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
    statement: The score's squared error falls as 1/n1, and grows as t0^(−d/2).
    metric: score_error
    exponent: [-1, d/2]
    caveat: For a bounded latent law. With Gaussian tails it is no power of t0.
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
