# Normalised observations suit a robot of any size, and let the actor see small tilts.
extends: agents/published
actor_obs_normalization: true
critic_obs_normalization: true
entropy_coef: 0.005
