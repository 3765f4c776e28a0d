title: The subspace angle against the number of directions off the support
tags: [linear]
meets: [linear reward, Gaussian latent]
strains: ["data on a subspace: without ambient noise, d points would fix it"]
sweep:
  D: [20, 24, 32, 48, 80, 144]
settings: {ambient: 0.7, n1: 1e7, nu: 0.125, seeds: 256}
claims:
  - claim: 5
    case: ambient noise
    statement: The subspace angle grows linearly in D − d.
    metric: angle
    variable: D - d
    exponent: 1
    mark: reconstructed
    theorem: Theorem 5.4
    caveat: V comes from an SVD. No fault that we know of makes the angle grow faster than this, so there is no control.
