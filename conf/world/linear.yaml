_target_: sims.worlds.linear.Linear
