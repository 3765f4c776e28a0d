title: The error against the steps, for samplers of at least first order
tags: [samplers]
meets: [the true score, data on a subspace]
settings: {score: oracle, measures: [solver], d: 1, D: 4, nu: 0.5, a: 1, t0: 0.2, T: 4, seeds: 3}
sweep:
  sampler: [euler, frozen_score, exponential, ddim]
paths:
  gaussian:
    sweep: {sampler.steps: {start: 16, stop: 256}}
    full: {sweep: {sampler.steps: {start: 16, stop: 1024}}}
  mixture:
    settings: {latent: mixture, pool: 1024, samples: 2}
    sweep: {sampler.steps: [32, 45, 64, 90, 128]}
faults:
  - name: equal
    title: equal steps while t0 shrinks slowly
    settings: {sampler: euler}
    derive: {t0: 0.4 * (sampler.steps / 16)^(-0.15)}
claims:
  - &kl
    claim: 5
    theorem: Sharp rates of samplers
    source: jiao
    mark: read
    statement: A sampler of first order has KL ∝ N^(−2), the square of the published bounds. The slope is −2 times the order.
    caveat: The source proves this for DDPM, with a lower bound that matches. We hold the other samplers to it too.
    metric: kl_steps
    variable: sampler.steps
    exponent: -2
    where: {path: gaussian}
    by: [sampler]
  - &tv
    <<: *kl
    statement: A sampler of first order has TV ∝ N^(−1). The slope is minus the order.
    caveat: It follows from the rate of KL, by Pinsker's inequality.
    metric: tv_steps
    exponent: -1
  # A sampler of high order can reach the grid's own error, which must not be taken for a floor of its own.
  - {<<: *kl, case: mixture, where: {path: mixture}, rounding: 1e-10}
  - {<<: *tv, case: mixture, where: {path: mixture}, rounding: 3e-6}
