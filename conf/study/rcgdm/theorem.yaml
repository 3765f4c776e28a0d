title: Theorem 6.7 as a whole, with a deep reward network and a ReLU score network
tags: [holder, networks]
quick: false
meets: [data on a subspace, "Hölder reward (6.4)", "light-tailed latent (6.5)", "Lipschitz score (6.6), as far as a ReLU reward allows"]
strains: ["gradient descent stands in for the reward's exact minimiser", "the score has one last layer for each time, and V comes from an SVD"]
settings:
  {world: holder, latent: gaussian, reward: deep, score: hats, d: 1, D: 2, nu: 0.25, penalty: 1, T: 6, pool: 4096, samples: 2,
   measures: [excess, tv], seeds: 64}
# The errors of stopping and of the sampler's steps then fall as n1^(−2/5), and stay below those of learning.
derive:
  t0: n1^(-2/5) / 16
  sampler.steps: ceil(n1^(2/5))
paths:
  paper:
    settings: {seeds: 48}
    sweep: {n1: {start: 2^8, stop: 2^16, factor: 4}}
    derive: {n2: n1, t0: 0.25 * n1^(-2/21)}
  both:
    settings: {seeds: 160}
    sweep: {n1: {start: 2^6, stop: 2^16, factor: 4}}
    derive: {n2: n1}
  n1:
    settings: {n2: 16384, seeds: 32}
    sweep: {n1: {start: 2^6, stop: 2^14, factor: 4}}
  n2:
    settings: {n1: 16384, seeds: 32}
    sweep: {n2: {start: 2^6, stop: 2^14, factor: 4}}
  target: # a linear reward, which is Hölder too, has targets as rare as one likes
    settings: {world: linear, sigma: 0.5, n1: 16384, n2: 16384}
    sweep: {a: [0, 1.5, 2, 2.5, 3]}
faults:
  - name: frozen_n1
    title: always 64 designs
    cases: [a sharper bound, its two parts]
    paths: {both: {settings: {seeds: 32}, derive: {starve_n1: ceil(n1 / 64)}}}
  - name: frozen_n2
    title: always 64 labels
    cases: [a sharper bound, its two parts]
    paths: {both: {settings: {seeds: 32}, derive: {starve_n2: ceil(n2 / 64)}}}
claims:
  - &whole
    claim: 26
    case: the paper's bound
    statement: The sub-optimality beyond E0 is at most a constant times √(1 + χ²)·(n2^(−α/(2α+d)) + n1^(−2/(3(d+6)))).
    metric: abs(excess)
    bound: sqrt(1 + chi2) * (n2^(-alpha/(2*alpha+d)) + n1^(-2/(3*(d+6))))
    along: {both: n1, n2: n2, target: sqrt(1 + chi2)}
    mark: stated
    theorem: Theorem 6.7
    caveat: With t0 ∝ n1^(−2/5). √(1 + χ²) is our form of the paper's DistroShift(a). This bound falls so slowly that even frozen data do not clearly violate it, but the sharper one implies it.
  - {<<: *whole, case: n1 alone, along: {n1: n1}}
  - <<: *whole
    case: the paper's schedule
    along: {paper: n1}
    schedules_own: true
    caveat: The bias of stopping early hides every other error.
  - &sharper
    <<: *whole
    case: a sharper bound
    statement: With t0 ∝ n1^(−2/5), it is at most a constant times √(1 + χ²)·(n2^(−α/(2α+d)) + n1^(−2/(d+5))).
    bound: sqrt(1 + chi2) * (n2^(-alpha/(2*alpha+d)) + n1^(-2/(d+5)))
    along: {both: n1}
    mark: derived
    caveat: ""
  - <<: *sharper
    case: its two parts
    statement: So is the sum of the reward's error and the score's, which cannot cancel.
    metric: e1 + tv_learn
    along: {both: n1, target: sqrt(1 + chi2)}
