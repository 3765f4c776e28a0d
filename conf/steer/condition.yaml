_target_: rcgdm.steering.Condition
