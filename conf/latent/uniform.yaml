_target_: sims.worlds.latents.UniformLatent
