# Later groups may override earlier ones: a world brings its reward learner and score, and a score its sampler.
defaults:
  - _self_
  - sampler: exponential
  - score: gaussian
  - reward: ridge
  - latent: gaussian
  - labels: real
  - world: linear
  - support: flat
  - process: ou
  - steer: condition
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

n1: 65536 # unlabelled designs
n2: 8192 # labels, or preferences
d: 16 # latent dimension
D: 64 # ambient dimension
sigma: 0.1 # label noise
nu: null # pseudo-label noise; null means 1/√D
t0: 0.01 # early-stopping time
T: 10.0 # terminal time
penalty: 5.0 # c, in h*(x) = c‖x⊥‖²
alpha: 2.0 # smoothness of the Hölder reward
coverage: 1.0 # κ: labelled latents are scaled by √κ along one direction, so less gives more shift
lam: 1.0 # λ, in the linear learners and in the shift
ambient: 0.0 # noise on the recorded designs
a: 4.0 # a target, or a list of targets that share one trained model; null conditions on nothing

# Improvements on Algorithm 1. Theorems are checked without them.
guidance: 0.0 # classifier-free guidance weight
denoise: false # end with x ← E[x_0 | x_t0]
correct: false # condition on the label whose mean predicted reward is a

# Controls: learners that see too little data, and so must miss their rates.
starve_n1: 1 # the score's learner gets n1/starve_n1 designs
starve_n2: 1 # the reward's learner gets n2/starve_n2 labels

measures: [] # further measures, such as [tv,kl]
samples: 2048 # generated designs, where no closed form exists
pool: 65536 # weighted latents that stand for P_a, where no closed form exists
details: false # also store histograms of the rewards, and on-support variances
save_models: false # also keep each network's weights and loss curve, in out
seeds: 5 # replicates
seed: 0 # the base seed

derive: {} # settings that are formulas in the others, as in +derive.t0='0.02*n1^(-1/3)'

device: auto # where networks run: auto, cpu, cuda, or one GPU such as cuda:1
threads: null # jobs at a time; null means OMP_NUM_THREADS, or else every core
out: outputs/run # the folder of the rows

hydra:
  output_subdir: null
  run:
    dir: ${out}
  sweep:
    dir: ${out}/hydra
    subdir: .
  job:
    name: rcgdm
    chdir: false
