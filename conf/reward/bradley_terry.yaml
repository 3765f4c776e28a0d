_target_: rcgdm.rewards.linear.BradleyTerry
lam: ${lam}
