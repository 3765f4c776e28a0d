title: The error of the score against the designs, over smoothness and dimension
tags: [estimation]
keeps: [sampler]
meets: [sub-Gaussian data, a score that is exactly as smooth as stated, "a Gaussian kernel, with its density floored at 1/n1²"]
strains: ["at smoothness 2, the score is Lipschitz only up to a logarithm"]
settings: {score: kernel, latent: rough, nu: 1000, a: 0, n2: 64, pool: 1024, samples: 2, measures: [score_risk], seeds: 8}
derive:
  D: d
  t0: n1^(-2 / (2 * latent.smoothness + d))
full: {settings: {seeds: 16}}
paths:
  line:
    settings: {d: 1}
    sweep: {latent.smoothness: [1.5, 2], n1: {start: 2^17, stop: 2^29, factor: 8}}
  plane:
    settings: {d: 2, latent.smoothness: 2, seeds: 8}
    sweep: {n1: {start: 2^15, stop: 2^23, factor: 4}}
    full: {settings: {seeds: 12}, sweep: {n1: {start: 2^15, stop: 2^25, factor: 4}}}
  rough_plane:
    quick: false
    settings: {d: 2, latent.smoothness: 1.5, seeds: 8}
    sweep: {n1: {start: 2^13, stop: 2^21, factor: 4}}
faults:
  # On a smoother law this is no fault, so it shows that the law is as hard as stated.
  - name: smoother
    title: stopped as if the law were smoother
    derive:
      t0: 0.05 * n1^(-0.5 / (2 * latent.smoothness + d))
    paths: {line: {}, plane: {}, rough_plane: {derive: {t0: 0.1 * n1^(-1/30)}}}
claims:
  - &lipschitz
    claim: 16
    theorem: Score estimation
    source: wibisono
    mark: read
    statement: A Lipschitz score is estimated with squared error n1^(−2/(d+4)), up to logarithms.
    caveat: The logarithm that is divided out is the volume, log(n1)^(d/2), of the region that holds data.
    where: {d: 1, latent.smoothness: 2}
    metric: score_risk
    variable: n1
    exponent: -2 * (latent.smoothness - 1) / (2 * latent.smoothness + d)
    log_power: 0.5
    by: [d]
  - {<<: *lipschitz, where: {d: 2, latent.smoothness: 2}, log_power: 1}
  - &holder
    <<: *lipschitz
    claim: 17
    mark: second-hand
    statement: A β-Hölder score is estimated with squared error n1^(−2β/(d+2β+2)), up to logarithms. Here β = 1/2.
    where: {d: 1, latent.smoothness: 1.5}
  - {<<: *holder, where: {path: rough_plane}, log_power: 1}
