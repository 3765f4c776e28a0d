title: The error of the generated law against the roughness of the score's error
tags: [score_error]
keeps: [sampler]
controls: [control_score_roughness]
meets: ["N(0, 1) data and a label that says nothing, so that a path without noise stands still, and meets the same error all the way"]
settings: {score: perturbed, d: 1, D: 4, a: 1, t0: 0.2, T: 4, pool: 1024, seeds: 3, measures: [tv, score_error], nu: 1000, samples: 512, score.size: 0.001, sampler.steps: 128}
sweep:
  sampler: [exponential, ddim]
  score.frequency: [4, 6, 8, 11, 16]
claims:
  - claim: 12
    theorem: Score error
    source: benton
    mark: second-hand
    statement: With noise in the sampler, TV is at most ε/2, however rough the score's error is. This is Girsanov's theorem with Pinsker's inequality.
    where: {sampler: exponential}
    metric: tv_learn
    bound: sqrt(score_error) / 2
    constant: 1
    variable: score.frequency
  - claim: 13
    theorem: Score error
    source: li-wei
    mark: second-hand
    statement: Without noise, TV follows the error's Jacobian, and so grows in proportion to its frequency at a fixed ε.
    caveat: The source bounds TV by the errors of the score and of its Jacobian, and shows that the first is not enough. The wave is our example.
    where: {sampler: ddim}
    metric: tv_learn
    variable: score.frequency
    exponent: 1
