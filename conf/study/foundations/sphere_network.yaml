title: The encoder-decoder network on a circle
tags: [sphere]
keeps: [sampler]
quick: false
controls: [control_sphere_network]
meets: [linear reward]
strains: [the designs lie on a sphere, Adam with a fixed budget stands in for the exact minimiser]
settings: {support: sphere, d: 1, nu: 0.5, a: 0.5, pool: 1024, n1: 4096, n2: 1024, samples: 512, score.steps: 900, score.batch: 256, score.rate: 0.01, score.width: 64, seeds: 4, score: subspace}
sweep:
  D: [8, 12, 20, 32, 64]
claims:
  - claim: 22
    theorem: Curved data
    source: rcgdm
    mark: derived
    statement: The encoder-decoder still helps. Its off-support error grows no faster than D − d, as the true score's does.
    caveat: It finds the sphere's span, and so gets all directions but the radius for nothing. The radius must be learned.
    metric: e3
    variable: D - d
    exponent: 1
