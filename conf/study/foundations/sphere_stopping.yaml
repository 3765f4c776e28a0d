title: Early stopping on a sphere
tags: [sphere]
keeps: [sampler]
meets: [linear reward]
strains: [the designs lie on a sphere]
settings: {support: sphere, D: 8, nu: 0.5, a: 0.5, pool: 1024, n1: 2048, n2: 1024, samples: 512, seeds: 3}
sweep:
  score: [kernel, gaussian]
  d: [1, 2]
  t0: {start: 0.005, stop: 0.08}
claims:
  - &distance
    claim: 18
    case: kernel score
    theorem: Curved data
    source: rcgdm
    mark: derived
    statement: The designs of the exact minimiser still lie about √t0 from the support.
    kind: identity
    caveat: The kernel gives its own designs back with noise, and those lie on the sphere.
    where: {score: kernel}
    metric: off_support
    variable: 1/t0
    exponent: -1/2
    by: [d]
  - <<: *distance
    case: Gaussian score
    kind: null
    caveat: ""
    statement: The designs of the paper's Gaussian class do not.
    where: {score: gaussian}
    finding: A Gaussian fills the inside of the sphere. It finds the right span, so its angle is 0, and yet its designs stay a fixed distance away.
  - <<: *distance
    claim: 19
    case: ""
    caveat: ""
    statement: Stopping early still costs an on-support reward of O(t0).
    metric: abs(e2_stop)
    exponent: -1
