# @package _global_
defaults:
  - override /reward: bradley_terry

labels: preference
