_target_: rcgdm.steering_methods.PlugIn
