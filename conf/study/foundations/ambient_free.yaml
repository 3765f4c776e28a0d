title: Samplers that do not pay for the ambient dimension
tags: [samplers]
keeps: [sampler]
meets: [the true score, data on a subspace]
settings: {score: oracle, measures: [solver], d: 1, D: 4, nu: 0.5, a: 1, t0: 0.2, T: 4, seeds: 3, sampler.steps: 16}
sweep:
  sampler: [exponential, ddim, heun, dpmpp]
  D: {start: 16, stop: 256}
paths:
  gaussian: {}
  mixture:
    settings: {latent: mixture, pool: 1024, samples: 2, sampler.steps: 8}
faults:
  - {name: frozen, title: the score frozen in place of the denoised design, settings: {sampler: frozen_score}}
claims:
  - &kl
    claim: 8
    theorem: Sharp rates of samplers
    source: ours
    mark: derived
    statement: A sampler that is exact off the support has the same KL at every D.
    caveat: This holds at any number of steps, and says nothing of how small the error is.
    metric: kl_steps
    variable: D - d
    exponent: 0
    by: [sampler, latent]
  - {<<: *kl, statement: It has the same TV at every D., metric: tv_steps}
