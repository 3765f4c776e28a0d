_target_: sims.truths.sphere.Sphere
