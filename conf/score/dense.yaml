_target_: rcgdm.scores.dense.DenseNetwork
width: 256
depth: 2
steps: null # null means effort·√n1, and at least 300
effort: 6.0
longer: 1.0 # multiplies the steps
batch: 256
rate: 0.005
label_dropout: 0.0 # becomes 0.1 under guidance
bfloat16: false # faster for wide networks, on processors that have it
device: ${device}
