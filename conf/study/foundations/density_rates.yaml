title: Total variation against the designs, over smoothness and dimension
tags: [estimation]
keeps: [sampler]
meets: [a density that is exactly as smooth as stated, a label that says nothing]
strains: ["the exact minimiser over all functions, stopped at t0, stands in for the source's class of networks"]
settings: {score: kernel, latent: rough, nu: 1000, a: 0, n2: 64, pool: 1024, samples: 2, measures: [tv], seeds: 8}
derive:
  D: d
  t0: n1^(-2 / (2 * latent.smoothness + d))
full: {settings: {seeds: 24}}
paths:
  rough:
    settings: {d: 1, latent.smoothness: 0.5, latent.bounded: true, seeds: 4}
    sweep: {n1: {start: 2^17, stop: 2^21, factor: 2}}
  lipschitz:
    settings: {d: 1, latent.smoothness: 1, latent.bounded: true}
    sweep: {n1: {start: 2^17, stop: 2^29, factor: 8}}
  plane:
    settings: {d: 2, latent.smoothness: 1, latent.bounded: true, seeds: 4}
    sweep: {n1: {start: 2^13, stop: 2^21, factor: 4}}
    full: {settings: {seeds: 8}, sweep: {n1: {start: 2^13, stop: 2^23, factor: 4}}}
  rough_plane:
    quick: false
    settings: {d: 2, latent.smoothness: 0.5, latent.bounded: true, seeds: 4}
    sweep: {n1: {start: 2^9, stop: 2^17, factor: 4}}
  smooth:
    settings: {d: 1, latent.bounded: false}
    sweep: {latent.smoothness: [1, 1.5], n1: {start: 2^17, stop: 2^29, factor: 8}}
faults:
  # On a smoother law this is no fault, so it shows that the law is as hard as stated. At s = 1 it would show
  # nothing, since a cube's faces are then as hard for a kernel as the roughness is.
  - name: smoother
    title: stopped as if the law were smoother
    derive:
      t0: n1^(-2 / (2 * latent.smoothness + 2 + d))
    paths: {rough: {}, rough_plane: {}, smooth: {}}
claims:
  - &rate
    claim: 14
    theorem: Score estimation
    source: oko
    mark: second-hand
    statement: For an s-smooth density on a cube, bounded below, TV ≲ n1^(−s/(2s+d)).
    caveat: Stopping at t0 blurs the cube's faces by √t0, so this learner cannot attain the rate there for s above 1.
    where: latent.bounded
    metric: tv
    variable: n1
    exponent: -latent.smoothness / (2 * latent.smoothness + d)
    by: [d, latent.smoothness]
  - <<: *rate
    case: Gaussian tails
    source: ours
    mark: derived
    statement: With Gaussian tails in place of the cube's faces, the same rate holds for s of 1 and above.
    caveat: ""
    where: {path: smooth}
  - claim: 15
    theorem: Score estimation
    source: ours
    mark: derived
    kind: identity
    statement: The latent is exactly s-smooth, so stopping at t0 costs a TV of t0^(s/2), and no less.
    metric: tv_stop
    variable: 1/t0
    exponent: -latent.smoothness / 2
    by: [d, latent.smoothness, latent.bounded]
