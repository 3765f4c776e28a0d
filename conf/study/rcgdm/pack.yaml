title: Reward-directed conditional diffusion
source: Li et al., arXiv:2403.13219
by_default: true # a bare `rcgdm verify` runs this pack
typeset: true
marks:
  stated: in the paper's prose
  reconstructed: our reading of the paper's result, not checked against its text
  derived: worked out for this project
theorems:
  Theorem 5.4: The generated designs stay near the data's subspace, which is learned at a parametric rate.
  The linear setting: With a linear reward, the sub-optimality splits into errors that each fall at a known rate.
  Theorem 6.7: With a Hölder reward and ReLU networks, the sub-optimality falls at two nonparametric rates.
  The proof of Theorem 6.7: The links by which we reconstruct its rate in n1, each measured on its own.
topics:
  1: the reward's error
  2: its growth with the shift
  3: the size of the shift
  4: the reward's error in more dimensions
  5: the subspace's error
  6: the distance from the support
  7: the errors under the schedule
  8: the score's error
  9: learning from preferences
  10: the reward's error
  11: no cost of the ambient dimension
  12: the stopping bias
  13: the subspace's error
  14: SubOpt under the paper's schedule
  15: the reward's error for a rare target
  16: the score's error under the paper's schedule
  17: the score's error at any stopping time
  18: a better schedule
  19: the cost of a rare target
  20: Girsanov's step
  21: the whole bound on the angle
  22: the whole bound on the distance
  23: the whole bound on the reward's error
  24: the whole bound on the on-support error
  25: the score's error
  26: the whole bound
  27: the selection bias
  crossover: the stopping bias of a rough reward
  misled: assuming too much smoothness
