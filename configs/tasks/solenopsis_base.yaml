# The four-wheeled Solenopsis and the 22 published reward terms. The URDF is a stand-in for the real robot's.
extends: base.yaml

robot:
  urdf: package://wheelleg_gym/robot/assets/solenopsis.urdf
  root_height: 0.32
  default_joint_pos: {f._knee_joint: 0.5, h._knee_joint: -0.5}
  actuators:
    knees:
      joints: [.*_knee_joint]
      action_scale: 0.25
      stiffness: 80.0
      damping: 2.0
      effort_limit: 75.0
      speed_limit: 17.8024
      delay: [0, 5]
    wheels:
      joints: [.*_wheel_joint]
      mode: velocity
      action_scale: 5.0
      damping: 0.6
      effort_limit: 28.68
      speed_limit: 109.956
      armature: 0.00243216
      static_friction: 1.0
      delay: [0, 5]

rewards:
  lin_vel_z_l2: {weight: -2.0}
  ang_vel_xy_l2: {weight: -0.1}
  roll_l2: {weight: -0.4}
  pitch_l2: {weight: -0.4}
  base_height_l2: {weight: -0.5, target_height: 0.45}  # out of reach: a bias to stand tall
  upward: {weight: 0.08}
  track_lin_vel_xy_exp: {weight: 2.0, std: 0.7071067811865476}
  track_ang_vel_z_exp: {weight: 1.5, std: 0.5}
  track_diff_wheel_yaw_exp: {weight: 1.0, std: 0.6}
  lin_vel_xy_yaw_command_l2: {weight: -0.4}
  joint_torques_l2: {weight: -2.5e-5}
  joint_acc_l2: {weight: -3.0e-6}
  joint_acc_wheel_l2: {weight: -1.0e-7}
  joint_pos_limits: {weight: -5.0}
  joint_power: {weight: -2.0e-5}
  knee_joint_pos_penalty: {weight: -0.1, joints: legs}
  knee_inward_fold_penalty: {weight: -1.0, joints: legs}
  action_rate_l2: {weight: -0.015}
  stand_still: {weight: -2.0}
  undesired_contacts: {weight: -1.0}
  contact_forces: {weight: -1.5e-4, threshold: 100.0}
  feet_contact_without_cmd: {weight: 0.1}
