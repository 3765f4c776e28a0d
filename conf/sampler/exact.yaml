_target_: rcgdm.samplers.Exact
