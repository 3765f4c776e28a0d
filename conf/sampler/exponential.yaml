_target_: rcgdm.samplers.Exponential
steps: 40
