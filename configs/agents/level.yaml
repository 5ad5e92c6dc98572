# For Solenopsis-Level-v0. Normalising lets the actor see the small tilts that it must correct.
extends: agents/published
actor_obs_normalization: true
critic_obs_normalization: true
entropy_coef: 0.005
