# Smooth's robot, hills, commands and observations, with rewards that keep the body far more level.
extends: solenopsis_smooth.yaml

agent: normalized
max_iterations: 400

rewards:
  roll_l2: {weight: -50.0}
  pitch_l2: {weight: -50.0}
  is_terminated: {weight: -100.0}
  track_lin_vel_xy_exp: {weight: 3.5}
  track_ang_vel_z_exp: {weight: 3.5}
  track_diff_wheel_yaw_exp: {weight: 0.3}  # skid steering needs more difference in speed than this pays for
  # The knees must be free to follow the ground.
  knee_joint_pos_penalty: {weight: 0.0}
  knee_inward_fold_penalty: {weight: 0.0}
  stand_still: {weight: 0.0}
  base_height_l2: {weight: 0.0}
  joint_acc_l2: {weight: -1.0e-6}
