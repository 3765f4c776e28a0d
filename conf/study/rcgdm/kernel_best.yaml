title: The best schedule, with the kernel
tags: [holder, kernel]
meets: [data on a subspace, "Hölder reward (6.4)", "light-tailed latent (6.5)", "Lipschitz score (6.6), as far as a ReLU reward allows"]
strains: ["the kernel integrates the labels' noise out, and is no network"]
settings: {world: holder, latent: gaussian, score: kernel, D: 4, n2: 1024, nu: 0.25, pool: 4096, measures: [tv]}
derive:
  t0: 0.04 * n1^(-2 / (d + 4)) # the constant keeps the bias of stopping below the error of learning
paths:
  d1:
    settings: {d: 1, seeds: 32}
    sweep: {n1: {start: 1e2, stop: 1e10, factor: 100}}
    full: {settings: {seeds: 64}}
  d2:
    quick: false
    settings: {d: 2, seeds: 16}
    sweep: {n1: {start: 400, stop: 4e6, factor: 10}} # a smaller t0 would need too fine a grid
faults:
  - name: few
    title: only n1^(2/3) designs
    derive: {starve_n1: ceil((n1 / 400)^(1/3)), seeds: "32 / d^2"}
claims:
  - &whole
    claim: 18
    case: the best schedule
    statement: With t0 ∝ n1^(−2/(d+4)), the whole distance falls as n1^(−2/(d+4)), which is the minimax rate.
    metric: tv
    variable: n1
    exponent: -2/(d+4)
    by: [d]
    mark: derived
    theorem: The proof of Theorem 6.7
    headline: true
    alongside: tv_stop
    caveat: The true score has this slope too, from early stopping alone. What is tested is that learning keeps up with it.
  - <<: *whole
    statement: Under that schedule, the distance that is due to learning falls as n1^(−2/(d+4)) too.
    metric: tv_learn
    alongside: null
    headline: false
    caveat: ""
