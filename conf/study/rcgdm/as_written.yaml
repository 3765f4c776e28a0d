title: Algorithm 1 just as the paper writes it
tags: [holder]
quick: false
learned: [reward, score] # both are trained in every run, so the checks take them together
meets: [data on a subspace, "Hölder reward (6.4)", "light-tailed latent (6.5)", "Lipschitz score (6.6), as far as a ReLU reward allows"]
strains: ["gradient descent stands in for both exact minimisers"]
# A plain ReLU network for the reward, the encoder-decoder for the score, and Euler steps of size t0.
# Without its waves, the reward network needs eight times the usual steps to converge.
settings:
  {world: holder, latent: gaussian, d: 1, D: 8, reward: deep, reward.waves: false, score: subspace, sampler: euler,
   T: 6, samples: 512, pool: 4096, measures: [tv], seeds: 32, reward.effort: 16}
sweep:
  n1: {start: 2^6, stop: 2^14, factor: 4}
derive:
  n2: n1
  t0: 0.04 * (n1 / 64)^(-2 / (3 * (d + 6)))
claims:
  - claim: 14
    case: as written
    statement: With a plain ReLU reward network, the subspace network and Euler steps, the sub-optimality beyond E0 falls at the slower named rate.
    metric: abs(subopt - e0)
    variable: n1
    exponent: max(-alpha/(2*alpha+d), -2/(3*(d+6)))
    mark: stated
    theorem: Theorem 6.7
    schedules_own: true
    caveat: The off-support error, which the schedule and Euler's last step set, is by far the largest term.
  - claim: 10
    case: as written
    statement: The plain ReLU network's error falls as n2^(−α/(2α+d)).
    metric: e1
    variable: n2
    exponent: -alpha/(2*alpha+d)
    mark: stated
    theorem: Theorem 6.7
    caveat: At α = 2 and d = 1.
  - claim: 16
    case: as written
    statement: At its default size and training, the subspace network's distance from the true score's law falls at least as fast as n1^(−2/(3(d+6))).
    metric: tv_learn
    variable: n1
    exponent: -2/(3*(d+6))
    mark: reconstructed
    theorem: The proof of Theorem 6.7
