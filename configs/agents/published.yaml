# The PPO settings of the published Solenopsis runs. The names are RSL-RL's.
seed: 42
save_interval: 100

actor_hidden_dims: [512, 256, 128]
critic_hidden_dims: [512, 256, 128]
activation: elu
init_noise_std: 1.0
actor_obs_normalization: false
critic_obs_normalization: false

num_steps_per_env: 24
gamma: 0.99
lam: 0.95

num_learning_epochs: 5
num_mini_batches: 4
clip_param: 0.2
use_clipped_value_loss: true
value_loss_coef: 1.0
entropy_coef: 0.01
max_grad_norm: 1.0

learning_rate: 1.0e-3
schedule: adaptive
desired_kl: 0.01
