title: The best schedule for a learner that sees noisy labels
tags: [holder, networks]
quick: false
meets: [data on a subspace, "Hölder reward (6.4)", "light-tailed latent (6.5)", "Lipschitz score (6.6), as far as a ReLU reward allows"]
strains: ["there is one last layer for each time, and V comes from an SVD"]
settings: {world: holder, latent: gaussian, score: hats, D: 4, n2: 1024, nu: 0.25, pool: 1024, samples: 2, sampler.steps: 16, measures: [tv], d: 1, seeds: 64}
sweep:
  n1: {start: 2^6, stop: 2^22, factor: 16}
derive:
  t0: 0.04 * n1^(-2 / (d + 5)) # the constant keeps the bias of stopping below the error of learning
faults:
  - name: few
    title: only √n1 designs
    sweep: {n1: {start: 2^6, stop: 2^18, factor: 8}}
    derive: {starve_n1: ceil(sqrt(n1 / 64))}
    settings: {seeds: 48}
claims:
  - claim: 18
    case: a ReLU network
    statement: With t0 ∝ n1^(−2/(d+5)), the distances from stopping and from learning together fall as n1^(−2/(d+5)).
    metric: tv_stop + tv_learn
    variable: n1
    exponent: -2/(d+5)
    mark: derived
    theorem: The proof of Theorem 6.7
    alongside: tv_stop
    caveat: The sampler's own error is left out, since more steps lower it at no cost in data.
