# A short stage on low hills, between Rough and Smooth.
extends: [solenopsis_smooth.yaml, ../terrains/smooth_warmup.yaml]

num_envs: 2048
max_iterations: 50

rewards:
  flat_orientation_l2: {weight: -0.8}
  roll_l2: {weight: 0.0}
  pitch_l2: {weight: 0.0}

curriculum:
  terrain: {max_init_level: 1}
