title: The error against the steps, for Heun's method and DPM-Solver++
tags: [samplers]
keeps: [sampler]
meets: [the true score, data on a subspace]
settings: {score: oracle, measures: [solver], d: 1, D: 4, nu: 0.5, a: 1, t0: 0.2, T: 4, seeds: 3}
sweep:
  sampler: [heun, dpmpp]
paths:
  gaussian:
    sweep: {sampler.steps: {start: 16, stop: 256}}
    full: {sweep: {sampler.steps: {start: 16, stop: 1024}}}
  mixture: # with more steps, the error would near the grid's own
    settings: {latent: mixture, pool: 1024, samples: 2}
    sweep: {sampler.steps: [16, 23, 32, 45, 64]}
faults:
  - {name: ddim, title: DPM-Solver++ without its correction, settings: {sampler: ddim}}
claims:
  - &kl
    claim: 6
    theorem: Sharp rates of samplers
    source: ours
    mark: derived
    statement: A sampler of second order has KL ∝ N^(−4).
    metric: kl_steps
    variable: sampler.steps
    exponent: -4
    by: [sampler, latent]
  - {<<: *kl, statement: A sampler of second order has TV ∝ N^(−2)., metric: tv_steps, exponent: -2}
