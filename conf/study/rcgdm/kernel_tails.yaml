title: The kernel's score error against the stopping time, with Gaussian tails
tags: [holder, kernel]
quick: false
meets: [data on a subspace, "Hölder reward (6.4)", "light-tailed latent (6.5)", "Lipschitz score (6.6), as far as a ReLU reward allows"]
strains: ["the kernel integrates the labels' noise out, and is no network"]
settings: {world: holder, latent: gaussian, score: kernel, d: 1, D: 4, n1: 1e6, n2: 1024, nu: 1, pool: 4096, measures: [score_error], seeds: 96}
sweep:
  t0: {start: 1e-5, stop: 3e-3, factor: 4}
claims:
  - claim: 17
    case: the score's error, Gaussian tails
    statement: With Gaussian tails too, the score's squared error grows as t0^(−d/2).
    metric: score_error
    variable: 1/t0
    exponent: d/2
    mark: derived
    theorem: The proof of Theorem 6.7
    finding: Beyond the outermost data, a kernel's score is off by their distance over t0. That adds a term in 1/(n1·t0), which outgrows t0^(−1/2)/n1.
