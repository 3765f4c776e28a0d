_target_: rcgdm.steering_methods.BestOfN
n: 16 # draws for each design
