title: "Control: features from preferences, whose number grows too slowly"
control: true
sweep:
  n2: {start: 2^7, stop: 2^15, factor: 4}
settings: {world: holder, labels: preference, score: oracle, pool: 4096, seeds: 192}
derive: {reward.width: ceil(3 * n2^(1/6))}
claims:
  - claim: 9
    case: width ∝ n2^(1/6)
    statement: The width should grow as n2^(1/3), so the error falls too slowly.
    metric: e1
    variable: n2
    exponent: -alpha/(2*alpha+d)
    mark: derived
