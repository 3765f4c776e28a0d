_target_: rcgdm.process.OrnsteinUhlenbeck
