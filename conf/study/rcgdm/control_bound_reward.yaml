title: "Control: a ridge penalty that grows slightly too fast"
control: true
settings: {d: 4, D: 16, nu: 0.125, n2: 1e12, seeds: 8}
paths:
  n2:
    sweep: {n2: {start: 2^16, stop: 2^32, factor: 16}}
    derive: {lam: n2^(2/3)}
  d:
    settings: {D: 64}
    sweep: {d: [2, 4, 8, 16, 32]}
    derive: {lam: 1e7 * d}
  D:
    sweep: {D: [16, 32, 64, 128, 256]}
    derive: {lam: 1e7 * D^(1/6)}
  a:
    sweep: {a: {start: 16, stop: 4096, factor: 4}}
    derive: {lam: 1e7 * a^(1/6)}
  smallest:
    settings: {seeds: 512} # the bias depends on how much of the reward lies in the weak direction
    sweep: {latent.smallest: [1, 0.1, 0.01, 1e-3, 1e-4]}
    derive: {lam: 1e7}
claims:
  - claim: 23
    case: a heavy penalty
    statement: The penalty's bias slowly outgrows the bound.
    metric: e1
    bound: sigma * sqrt(shift * d / n2)
    along: {n2: n2, d: d, D: D, a: a, smallest: 1/latent.smallest}
    mark: derived
