title: The error of the generated law against the size of the score's error
tags: [score_error]
meets: [a smooth error that is the same at every time]
settings: {score: perturbed, measures: [tv], d: 1, D: 4, a: 1, t0: 0.2, T: 4, pool: 1024, samples: 2, seeds: 3, latent: mixture, nu: 0.5, sampler.steps: 16}
sweep:
  sampler: [exponential, ddim]
  score.size: [1e-1, 3e-2, 1e-2, 3e-3, 1e-3]
faults:
  - name: rougher
    title: DDIM, with an error that gets rougher as it shrinks
    settings: {sampler: ddim}
    derive: {score.frequency: 2 * (0.1 / score.size)^0.4}
claims:
  - claim: 11
    theorem: Score error
    source: ours
    mark: derived
    statement: A smooth error in the score moves the generated law in proportion, with noise in the sampler or without.
    metric: tv_learn
    variable: 1/score.size
    exponent: -1
    by: [sampler]
