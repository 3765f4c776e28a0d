title: The subspace angle against the unlabelled data, with no ambient noise
tags: [linear]
meets: [data on a subspace, linear reward, Gaussian latent]
sweep:
  score: [gaussian, matched]
  n1: {start: 2^10, stop: 2^26, factor: 4}
settings: {seeds: 8}
full:
  settings: {seeds: 16}
claims:
  - &angle
    claim: 5
    case: V from an SVD
    statement: The learned subspace converges at the parametric rate, which for the angle, a squared norm, is 1/n1.
    metric: angle
    variable: n1
    exponent: -1
    mark: stated
    theorem: Theorem 5.4
    kind: identity
    where: {score: gaussian}
    rounding: 1.0e-24
    caveat: Noiseless data give A exactly from d points, so there is no rate to test.
  - <<: *angle
    case: V from score matching
    where: {score: matched}
    caveat: V starts at random, and each point gets one noise draw at each of three times. The rate is that of those draws, and 64 points that were each repeated would give it too.
