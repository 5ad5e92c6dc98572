# A good policy in seconds on a GPU.
extends: agents/quick
num_envs: 4096
max_iterations: 600
actor_hidden_dims: [256, 128]
critic_hidden_dims: [256, 128]
num_steps_per_env: 12
num_learning_epochs: 5
gamma: 0.98
wheel_noise_std: 2.0
wheel_noise_iterations: 600
final_noise_std: null
