# Smaller networks and a smaller batch: a driving policy in minutes on a CPU.
extends: agents/normalized
num_envs: 512
max_iterations: 440
actor_hidden_dims: [128, 64]
critic_hidden_dims: [64, 64]
num_learning_epochs: 3
desired_kl: 0.02
# Tracking pays at once, so a short horizon loses little and learns from fewer samples.
gamma: 0.975
lam: 0.9
wheel_noise_std: 2.5
wheel_noise_iterations: 380
final_noise_std: 0.2
