_target_: rcgdm.rewards.features.ReluFeatures
smoothness: ${alpha}
growth: 8.0
max_width: 4096
width: null # null means 16 + growth·(α/d)·N^max(1, α/2), where N = n2^(d/(2α+d)), up to max_width
