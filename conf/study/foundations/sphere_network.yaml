title: The encoder-decoder network on a circle
tags: [sphere]
keeps: [sampler]
quick: false
meets: [linear reward]
strains: [the designs lie on a sphere, Adam with a fixed budget stands in for the exact minimiser]
settings: {support: sphere, d: 1, nu: 0.5, a: 0.5, pool: 1024, n1: 4096, n2: 1024, samples: 512, score.steps: 900, score.batch: 256, score.rate: 0.01, score.width: 64, seeds: 4}
sweep:
  score: [subspace, dense]
  D: [8, 12, 20, 32, 64]
claims:
  - &linear
    claim: 22
    case: encoder-decoder
    kind: identity
    where: {score: subspace}
    theorem: Curved data
    source: rcgdm
    mark: derived
    statement: The encoder-decoder's off-support error grows no faster than D − d, as the true score's does.
    caveat: Off its span the score is −x/h by construction, so even an untrained network has this slope.
    metric: e3
    variable: D - d
    exponent: 1
  - <<: *linear
    case: dense
    kind: null
    where: {score: dense}
    statement: So does that of the same network without the encoder and the decoder.
    caveat: ""
    finding: It must learn every direction off the support, and with the same training it does that worse as D grows.
