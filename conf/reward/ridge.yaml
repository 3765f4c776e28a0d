_target_: rcgdm.rewards.linear.Ridge
lam: ${lam}
