title: The nonparametric reward rate, when the learner is told the wrong α, or none
tags: [holder]
quick: false
meets: [data on a subspace, "Hölder reward (6.4)", "light-tailed latent (6.5)"]
settings: {world: holder, d: 1, D: 2, score: oracle, pool: 4096}
sweep:
  alpha: [0.5, 1, 2]
  n2: {start: 2^7, stop: 2^15, factor: 4}
derive:
  seeds: max(64, 48 * alpha)
paths:
  untold:
    settings: {reward: adaptive}
    sweep: {n2: [128, 512, 1024, 2048, 8192]} # its search tries widths up to n2/4, which soon gets slow
  told:
    sweep:
      reward.smoothness: [0.5, 1, 2]
faults:
  - name: few
    title: only n2^(1/2) labels
    sweep: {n2: {start: 2^7, stop: 2^11, factor: 2}}
    derive: {starve_n2: ceil((n2 / 128)^(1/2))}
    settings: {seeds: 32}
claims:
  - &rate
    claim: 10
    case: never told α
    statement: A learner that chooses its width by cross-validation reaches the rate without knowing α.
    metric: e1
    variable: n2
    exponent: -alpha/(2*alpha+d)
    where: {path: untold}
    by: [alpha]
    mark: derived
    theorem: Theorem 6.7
  - <<: *rate
    case: told α, or too low an α
    statement: With too many features, the ridge takes up the excess, and the rate follows the true α.
    where: path == 'told' and reward.smoothness <= alpha
    by: [alpha, reward.smoothness]
  - <<: *rate
    claim: misled
    case: told too high an α
    statement: The rate survives a learner that assumes more smoothness than the reward has.
    where: path == 'told' and reward.smoothness > alpha
    by: [alpha, reward.smoothness]
    caveat: This is no claim of the paper's, whose networks are sized for the true α.
    finding: Too few features leave a bias that falls more slowly than the rate. Telling too low an α, or none, is the safe side.
