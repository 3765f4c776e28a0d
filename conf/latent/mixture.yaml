_target_: sims.worlds.latents.MixtureLatent
