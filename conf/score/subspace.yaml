_target_: rcgdm.scores.subspace.SubspaceNetwork
width: null # null means 4·n1^(1/4), and at least 4d
depth: 2
steps: null # null means effort·√n1, and at least 300
effort: 3.0
longer: 1.0 # multiplies the steps
batch: 512
rate: 0.015
label_dropout: 0.0 # becomes 0.1 under guidance
bfloat16: false # faster for wide networks, on processors that have it
device: ${device}
