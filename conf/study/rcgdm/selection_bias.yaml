title: The selection bias E0, which the paper leaves out
tags: [linear]
meets: [data on a subspace, linear reward, Gaussian latent]
settings: {d: 4, D: 8, nu: 0.25, n1: 1e9, n2: 1e9, seeds: 16}
paths:
  n:
    sweep: {n1: {start: 1e4, stop: 1e12, factor: 100}}
    derive: {n2: n1}
  nu:
    sweep: {nu: {start: 2^-10, stop: 2^-2, factor: 4}}
claims:
  - &bias
    claim: 27
    case: against the data
    statement: E0 does not fall as the data grow.
    metric: 1 / e0
    variable: n1
    exponent: 0
    where: {path: n}
    mark: derived
    theorem: The linear setting
    kind: identity
    caveat: By Tweedie's formula E0 = −ν²·(log p)′(a), where p is the density of the pseudo-labels. No learner enters that, but through f̂.
  - {<<: *bias, case: at most ν², statement: E0 is at most of order ν²., metric: e0, variable: 1/nu, exponent: -2, where: {path: nu}}
  - {<<: *bias, case: at least ν², statement: E0 is at least of order ν²., variable: 1/nu, exponent: 2, where: {path: nu}}
