# For the small two-wheeled robot.
extends: agents/published
actor_hidden_dims: [128, 128, 64]
critic_hidden_dims: [128, 128, 64]
entropy_coef: 0.005
