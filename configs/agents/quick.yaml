# Smaller networks and a smaller batch: a driving policy in minutes on a CPU.
extends: agents/published
num_envs: 1024
max_iterations: 400
actor_hidden_dims: [128, 128]
critic_hidden_dims: [128, 128]
