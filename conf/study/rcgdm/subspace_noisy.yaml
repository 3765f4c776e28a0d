title: The subspace angle against the unlabelled data, with ambient noise
tags: [linear]
meets: [linear reward, Gaussian latent]
strains: ["data on a subspace: without ambient noise, d points would fix it"]
sweep:
  score: [gaussian, matched]
  n1: {start: 2^14, stop: 2^30, factor: 16}
# Score matching also sees the labels, so the error of f̂ off the subspace would tilt V, were n2 small.
settings: {ambient: 0.7, d: 4, D: 16, n2: 1e12, seeds: 16}
faults:
  - name: few
    title: only n1^(3/4) designs
    derive: {starve_n1: ceil(n1^(1/4))}
claims:
  - claim: 5
    case: ambient noise
    statement: The learned subspace converges at the parametric rate, which for the angle, a squared norm, is 1/n1.
    metric: angle
    variable: n1
    exponent: -1
    by: [score]
    mark: stated
    theorem: Theorem 5.4
    caveat: The paper's data have no ambient noise. Here it has standard deviation 0.7. V comes from an SVD (gaussian), or from score matching (matched).
