# Smaller networks and a smaller batch: a driving policy in minutes on a CPU.
extends: agents/normalized
num_envs: 1024
max_iterations: 300
actor_hidden_dims: [128, 128]
critic_hidden_dims: [128, 128]
num_mini_batches: 8
desired_kl: 0.02
# Tracking pays at once, so a short horizon loses little and learns from fewer samples.
gamma: 0.97
lam: 0.9
# A skid turn begins only at a large difference in wheel speed, which timid exploration never finds.
entropy_coef: 0.03
