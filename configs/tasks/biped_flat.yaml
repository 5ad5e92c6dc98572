# A 2 kg two-wheeled biped on a plane. Its commands widen from 0.3 to 1.0 m/s as it learns.
extends: base.yaml

num_envs: 512
agent: biped
max_iterations: 1500
episode_length_s: 5.0

sim: {dt: 0.008333333333333333, substeps: 2}

robot:
  urdf: package://wheelleg_gym/robot/assets/biped.urdf
  root_height: 0.223
  default_joint_pos: {.*_hip_joint: 0.7, .*_knee_joint: -1.4}
  actuators:
    legs:
      joints: [.*_hip_joint, .*_knee_joint]
      action_scale: 0.25
      stiffness: 10.0
      damping: 0.2
      effort_limit: 3.0
      speed_limit: 20.0
      armature: 0.004
      delay: [0, 2]
    wheels:
      joints: [.*_wheel_joint]
      mode: velocity
      action_scale: 10.0
      damping: 0.05
      effort_limit: 1.0
      speed_limit: 60.0
      armature: 0.0005
      delay: [0, 2]

observations:
  height_scan: {points: [7, 5], offset: 0.223}

commands:
  vx: [-1.0, 1.0]
  yaw_rate: [-0.5, 0.5]
  heading_gain: 0.0
  min_speed: 0.0
  standing_probability: 0.4
  resample_time: 2.5

terminations:
  terrain_out_of_bounds: {buffer: 0.5}
  bad_orientation_2: {limit_angle: 0.8}
  illegal_contact: {links: base}

rewards:
  track_lin_vel_xy: {weight: 3.0, function: track_lin_vel_xy_exp, std: 0.3}
  track_ang_vel_z_exp: {weight: 1.5, std: 0.5}
  is_terminated: {weight: -100.0}
  flat_orientation_l2: {weight: -5.0}
  base_height_l2: {weight: -50.0, target_height: 0.22}
  lin_vel_z_l2: {weight: -1.0}
  ang_vel_xy_l2: {weight: -0.05}
  joint_mirror: {weight: -1.0, pairs: left_right}
  joint_deviation_l1: {weight: -0.2}
  joint_pos_limits: {weight: -2.0}
  joint_torques_l2: {weight: -0.01}
  joint_torques_wheel_l2: {weight: -0.01}
  joint_acc_l2: {weight: -2.5e-7}
  action_rate_l2: {weight: -0.02}
  undesired_contacts: {weight: -1.0}

randomization:
  base_added_mass: [-0.1, 0.3]
  base_com_offset: [0.005, 0.005, 0.005]
  base_force: [0.0, 0.0]
  base_torque: [0.0, 0.0]
  push_interval: [2.0, 4.0]
  push_velocity: [-0.15, 0.15]

reset:
  x: [-0.1, 0.1]
  y: [-0.1, 0.1]
  plane_spacing: 1.0

curriculum:
  terrain: {rule: tracking, promote_distance: 0.5}
  speed: {rule: tracking, start: 0.3, step: 0.1}
