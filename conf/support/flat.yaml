_target_: sims.worlds.supports.Flat
