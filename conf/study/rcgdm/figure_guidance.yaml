title: Classifier-free guidance, with score networks
tags: [figures]
sweep:
  score: [subspace, dense]
  guidance: [0, 1, 2, 4]
# Labels are dropped at weight 0 too, so that every weight guides the same network.
settings: {details: true, score.label_dropout: 0.1, seeds: 3, samples: 256, score.steps: 300}
full:
  sweep:
    guidance: [0, 0.5, 1, 2, 4]
  settings: {seeds: 5, samples: 2048, score.steps: null}
