title: The kernel's errors against the data and the stopping time, with a linear reward
tags: [kernel]
meets: [data on a subspace, linear reward, Gaussian latent]
strains: ["the kernel integrates the labels' noise out, and is no network"]
settings: {latent: gaussian, score: kernel, d: 1, D: 2, a: 1, n2: 1e9, nu: 0.5, pool: 1024, measures: [tv, score_error]}
# The score's error goes as t0^(−1/2) less a constant of the order of 1/ν, so √t0 must be far below ν.
sweep:
  n1: [1e9, 1e10, 1e11, 1e12, 1e13]
  t0: [1e-3, 4e-4, 1.5e-4, 6e-5, 2.5e-5]
derive:
  seeds: 4 * ceil(8 * (t0 / 1e-3)^0.4) # a larger t0 averages over fewer cells, so it is noisier, and cheaper
faults:
  - name: few
    title: only n1^(3/4) designs
    derive: {starve_n1: ceil(n1^(1/4))}
    variable: n1
    settings: {t0: 1e-3, seeds: 32}
claims:
  - &joint
    claim: 17
    case: the distance, linear world
    statement: The distance that is due to learning is proportional to n1^(−1/2)·t0^(−d/4).
    metric: tv_learn
    variable: [n1, 1/t0]
    exponent: [-1/2, d/4]
    mark: derived
    theorem: The proof of Theorem 6.7
  - <<: *joint
    case: the score's error, linear world
    statement: The score's squared error falls as 1/n1, and grows as t0^(−d/2).
    metric: score_error
    exponent: [-1, d/2]
    caveat: At d = 1. A linear reward keeps the target's law away from the outermost data, so the tails add nothing.
  - claim: 20
    case: linear world
    statement: The distance that is due to learning is at most half the score's error ε.
    metric: tv_learn
    bound: sqrt(score_error) / 2
    constant: 1
    variable: [n1, 1/t0]
    mark: reconstructed
    theorem: The proof of Theorem 6.7
    kind: identity
    caveat: Girsanov's theorem and Pinsker's inequality make it true. The ratio shows how little this link loses.
