title: The results that the paper builds on
by_default: false
typeset: true
marks:
  read: read in the source's abstract
  second-hand: taken from a summary of the source, and not checked against its text
  derived: worked out for this project
sources:
  benton: Benton, De Bortoli, Doucet and Deligiannidis, arXiv:2308.03686
  li-yan: Li and Yan, arXiv:2409.18959
  potaptchik: Potaptchik, Azangulov and Deligiannidis, arXiv:2410.09046
  liang: Liang, Huang and Chen, arXiv:2501.12982
  jiao: Jiao, Zhou and Li, arXiv:2510.27562
  li-wei: Li, Wei, Chen and Chi, arXiv:2306.09251
  wibisono: Wibisono, Wu and Yang, arXiv:2402.07747
  oko: Oko, Akiyama and Suzuki, arXiv:2303.01861
  rcgdm: Li et al., arXiv:2403.13219, carried over to a sphere
  ours: this project, in docs/foundations.md
theorems:
  Published bounds on samplers: With the true score, N steps leave an error of at most D/N, or d/N for a sampler that adapts.
  Sharp rates of samplers: What the same errors really are, against the steps, the two dimensions and the starting time.
  Score error: What a sampler makes of a known error in the score.
  Score estimation: The minimax rates in the number of designs, on a law that is exactly as smooth as stated.
  Curved data: Which of the paper's rates survive when the designs lie on a sphere, and not on a subspace.
topics:
  1: KL at most D/N
  2: TV at most d/N
  3: KL at most d/N
  4: TV at most d/N without noise
  5: first order
  6: second order
  7: the cost of D
  8: no cost of D
  9: the cost of d
  10: the start-up error
  11: a smooth error
  12: a rough error with noise
  13: a rough error without noise
  14: the density's rate
  15: the stopping bias
  16: a Lipschitz score's rate
  17: a Hölder score's rate
  18: the distance from the support
  19: the stopping bias
  20: learning the law
  21: the reward's error
  22: the off-support error
measures:
  kl_steps: the KL divergence in R^D that the sampler's steps cause, with the true score and from the true law at T
  tv_steps: the total variation in R^D that the sampler's steps cause, with the true score and from the true law at T
  kl_start: the KL divergence in R^D that is due to starting from N(0, I) in place of the true law at T
  score_risk: the mean squared error of the learned score at t0, as an estimate of the score of the clean law
  score.size: the size of the error that is added to the true score
  score.frequency: how fast the added error oscillates in space
  latent.smoothness: the smoothness of the latent log-density
