_target_: rcgdm.rewards.features.ReluFeatures
smoothness: ${alpha}
growth: 8.0
max_width: 2048
width: null # null means growth·n2^(d/(2α+d)), up to max_width
