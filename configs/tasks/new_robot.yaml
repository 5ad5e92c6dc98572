# What `python -m wheelleg_gym new` builds on. Nothing here depends on a robot's weight or size.
extends: base.yaml

agent: normalized
max_iterations: 500

commands:
  heading_gain: 0.0
  min_speed: 0.1
  standing_probability: 0.1
  resample_time: 5.0

terminations:
  illegal_contact: {links: base}

rewards:
  # The wide bell leads a poor policy towards the command, and the narrow one pays for the last 0.1 m/s.
  track_lin_vel_xy_exp: {weight: 2.0, std: 0.6}
  track_lin_vel_xy_fine: {weight: 1.0, function: track_lin_vel_xy_exp, std: 0.2}
  track_ang_vel_z_exp: {weight: 1.5, std: 0.5}
  is_terminated: {weight: -300.0}
  flat_orientation_l2: {weight: -5.0}
  lin_vel_z_l2: {weight: -1.0}
  ang_vel_xy_l2: {weight: -0.05}
  joint_pos_limits: {weight: -2.0}
  undesired_contacts: {weight: -1.0}

randomization:
  push_interval: [5.0, 10.0]

curriculum:
  terrain: {rule: tracking, promote_distance: 2.0}
