title: Learning a law on a sphere
tags: [sphere]
keeps: [sampler]
meets: [linear reward, the exact minimiser]
strains: [the designs lie on a sphere]
settings: {support: sphere, D: 8, nu: 0.5, a: 0.5, pool: 1024, score: kernel, measures: [tv], n2: 1024, samples: 64}
derive: {t0: n1^(-2 / (d + 4))}
paths:
  circle:
    settings: {d: 1, seeds: 16}
    sweep: {n1: {start: 2^10, stop: 2^26, factor: 16}}
    full: {settings: {seeds: 64}}
  sphere:
    settings: {d: 2, seeds: 4}
    sweep: {n1: {start: 2^9, stop: 2^21, factor: 8}}
    full: {settings: {seeds: 12}, sweep: {n1: {start: 2^9, stop: 2^24, factor: 8}}}
  gaussian:
    settings: {d: 1, score: gaussian, seeds: 4}
    sweep: {n1: {start: 2^10, stop: 2^18, factor: 4}}
faults:
  - name: dimensions
    title: stopped as if the sphere had three more dimensions
    derive: {t0: n1^(-2 / (d + 7))}
    paths: {circle: {}, sphere: {}}
claims:
  - &tv
    claim: 20
    case: kernel score
    theorem: Curved data
    source: rcgdm
    mark: derived
    statement: The exact minimiser has TV ∝ n1^(−2/(d+4)), as on a subspace. The sphere's own dimension counts, and not that of its span.
    where: {score: kernel}
    metric: tv
    variable: n1
    exponent: -2 / (d + 4)
    by: [d]
  - <<: *tv
    case: Gaussian score
    statement: The paper's Gaussian class does not learn the law, even once its designs are projected onto the sphere.
    where: {score: gaussian}
    finding: No Gaussian projects onto the target law, so its error stops at the bias of the class.
