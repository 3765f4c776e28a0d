_target_: sims.measures.excess.Excess
