_target_: rcgdm.samplers.Euler
eta: null # the step size; null means t0
