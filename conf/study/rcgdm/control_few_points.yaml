title: "Control: a score that learns from only n1^(2/3) of its points"
control: true
sweep:
  n1: {start: 2^18, stop: 2^48, factor: 64}
settings: {seeds: 256}
derive: {starve_n1: ceil(n1^(1/3))}
claims:
  - claim: 8
    case: n1^(2/3) points
    statement: The error that is due to learning falls only as n1^(−1/3).
    metric: abs(e2_learn)
    variable: n1
    exponent: -1/2
    mark: derived
