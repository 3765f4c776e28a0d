title: The subspace angle against the number of directions off the support
tags: [linear]
controls: [control_codimension]
meets: [data on a subspace, linear reward, Gaussian latent]
sweep:
  D: [20, 24, 32, 48, 80, 144]
settings: {score: matched, nu: 0.125, seeds: 64}
claims:
  - claim: 5
    case: V from score matching
    statement: The subspace angle grows linearly in D − d.
    metric: angle
    variable: D - d
    exponent: 1
    mark: reconstructed
    theorem: Theorem 5.4
    caveat: V starts at random, and each point gets one noise draw at each of three times. The error is that of those draws, since d noiseless points would fix the subspace.
