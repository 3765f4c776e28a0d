_target_: sims.measures.sliced.Sliced
