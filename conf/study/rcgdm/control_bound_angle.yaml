title: "Control: a subspace that is learned from ever fewer noise draws for each point"
control: true
settings: {score: matched, d: 4, D: 16, nu: 0.125, seeds: 32}
derive:
  n1: ceil(1e4 * (D*d^2 + D^2*d) / latent.smallest^2)
paths:
  n1:
    sweep: {n1: {start: 2^30, stop: 2^46, factor: 16}}
    derive: {score.draws: n1^(-2/3)}
  d:
    settings: {D: 256}
    sweep: {d: [2, 4, 8, 16, 32]}
    derive: {score.draws: d^(-0.3)}
  D:
    sweep: {D: [16, 32, 64, 128, 256]}
    derive: {score.draws: D^(-1.1)}
  smallest:
    settings: {seeds: 256} # the angle has a heavy tail here
    sweep: {latent.smallest: [1, 0.1, 0.01, 1e-3, 1e-4]}
    derive: {score.draws: latent.smallest^1.1}
claims:
  - claim: 21
    case: too few noise draws
    statement: The angle slowly outgrows its bound.
    metric: angle
    bound: sqrt((D*d^2 + D^2*d) / n1) / latent.smallest
    along: {n1: n1, d: d, D: D, smallest: 1/latent.smallest}
    mark: derived
