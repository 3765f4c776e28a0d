title: Samplers that just miss the published bounds
control: true
settings: {score: oracle, measures: [solver], d: 1, D: 4, nu: 0.5, a: 1, t0: 0.2, T: 4, seeds: 3, sampler: frozen_score}
paths:
  # Euler's steps are equal, so its error in variance is about their length over t0.
  steps:
    settings: {sampler: euler}
    sweep: {sampler.steps: {start: 32, stop: 512}}
    derive: {t0: 0.4 * (sampler.steps / 32)^(-0.6)}
  ambient:
    settings: {sampler: euler, sampler.steps: 128}
    sweep: {D: {start: 16, stop: 256}}
    derive: {t0: 0.4 * (D / 16)^(-0.1)}
  intrinsic:
    settings: {sampler.steps: 128, nu: 2}
    sweep: {d: [2, 3, 4, 6, 8]}
    derive: {D: ceil(4 * d^2.5)}
  mixture:
    settings: {sampler: euler, latent: mixture, pool: 1024, samples: 2}
    sweep: {sampler.steps: [32, 45, 64, 90, 128]}
    derive: {t0: 0.4 * (sampler.steps / 32)^(-0.6)}
claims:
  - &any
    claim: 1
    mark: derived
    statement: Equal steps fall behind, when t0 shrinks as N^(−0.6) or as D^(−0.1).
    metric: kl_steps
    bound: D / sampler.steps
    along: {steps: sampler.steps, ambient: D}
  - &adaptive
    claim: 2
    mark: derived
    statement: Equal steps fall behind a shrinking t0. Samplers that do not adapt pay for D, and for d if D grows as d^2.5.
    metric: tv_steps
    bound: d / sampler.steps
    along: {steps: sampler.steps, ambient: D, intrinsic: d}
  - {<<: *adaptive, claim: 3, metric: kl_steps}
  - {<<: *adaptive, claim: 4}
  - {<<: *any, case: mixture, along: {mixture: sampler.steps}}
  - &mixture {<<: *adaptive, case: mixture, along: {mixture: sampler.steps}}
  - {<<: *mixture, claim: 3, metric: kl_steps}
  - {<<: *mixture, claim: 4}
