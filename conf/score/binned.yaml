_target_: rcgdm.scores.binned.BinnedNetwork
width: 48
depth: 3
steps: 2000
longer: 1.0 # multiplies the steps
batch: 512
rate: 0.01
counts: true # beyond 65,536 designs, learn from the counts in a grid's cells
fresh_labels: false # true draws the labels' noise afresh for each example, which Algorithm 1 does not
device: ${device}
