title: "Control: a subspace that is learned from only n1^(1/3) points, or noise draws"
control: true
sweep:
  n1: {start: 2^30, stop: 2^46, factor: 16}
settings: {d: 4, D: 16, seeds: 48}
paths:
  matched:
    settings: {score: matched}
    derive: {score.draws: n1^(-2/3)}
  noisy:
    settings: {ambient: 0.1}
    derive: {starve_n1: ceil(n1^(2/3))}
claims:
  - claim: 5
    case: score matching with n1^(1/3) noise draws
    of_case: V from score matching
    statement: The angle falls only as n1^(−1/3).
    metric: angle
    variable: n1
    exponent: -1/2
    where: {path: matched}
    mark: derived
  - claim: 5
    case: an SVD of n1^(1/3) points
    of_case: "V from an SVD, ambient noise"
    statement: The angle falls only as n1^(−1/3).
    metric: angle
    variable: n1
    exponent: -1/2
    where: {path: noisy}
    mark: derived
