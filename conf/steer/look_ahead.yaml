_target_: rcgdm.steering_methods.LookAhead
