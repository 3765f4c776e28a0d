title: The diffusion errors under the early-stopping schedule
tags: [linear]
meets: [data on a subspace, linear reward, Gaussian latent]
sweep:
  n1: {start: 2^32, stop: 2^52, factor: 16}
derive:
  t0: ((D*d^2 + D^2*d) / n1)^(1/6) # k = 1
settings: {seeds: 128}
faults:
  - name: few
    title: only n1^(1/6) designs
    derive: {starve_n1: ceil(n1^(5/6) / 8)}
    settings: {seeds: 1024}
claims:
  - &e2
    claim: 7
    statement: With t0 = ((Dd² + D²d)/n1)^(1/6), the on-support error falls as n1^(−1/6).
    metric: e2
    variable: n1
    exponent: -1/6
    mark: reconstructed
    theorem: The linear setting
    schedules_own: true
    alongside: abs(e2_stop + e2_solver)
    caveat: This is early-stopping bias, which the true score has too. The schedule needs t0 ≪ 1, so n1 starts at 2^32.
  - <<: *e2
    statement: Under the same schedule, the off-support error falls as n1^(−1/6).
    metric: e3
    mark: derived
    alongside: penalty * (D - d) * (1 - exp(-t0))
  - <<: *e2
    statement: Under the same schedule, the part of the on-support error that is due to learning falls at least as fast.
    metric: abs(e2_learn)
    mark: derived
    alongside: null
    schedules_own: false
    caveat: The part of claim 7 that a poor score would fail.
