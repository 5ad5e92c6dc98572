# What every wheel-legged task shares. Add a `robot:` and `rewards:`, and scale the ranges to the robot.
extends: ../terrains/plane.yaml

num_envs: 4096
agent: published
max_iterations: 5000
episode_length_s: 20.0

sim: {dt: 0.005, substeps: 4, side_grip: [0.0, 0.6]}

observations:
  history: 1
  height_scan: {points: [17, 11], spacing: 0.1, offset: 0.5}
  policy:
    base_ang_vel: {noise: 0.2, scale: 0.25}
    projected_gravity: {noise: 0.05}
    velocity_commands: {}
    joint_pos: {noise: 0.01}
    joint_vel: {noise: 1.5, scale: 0.05}
    actions: {}
    height_scan: {enabled: false, noise: 0.1, clip: 1.0}
  critic:
    base_lin_vel: {}
    base_ang_vel: {}
    projected_gravity: {}
    velocity_commands: {}
    joint_pos: {}
    joint_vel: {}
    actions: {}
    height_scan: {clip: 1.0}

commands:
  vx: [-2.0, 2.0]
  yaw_rate: [-1.5, 1.5]
  heading_gain: 0.5
  min_speed: 0.2
  standing_probability: 0.02
  resample_time: 10.0

terminations:
  time_out: {truncates: true}
  terrain_out_of_bounds: {truncates: true, buffer: 3.0}
  bad_orientation_2: {limit_angle: 0.9}

randomization:
  link_mass_scale: [0.85, 1.15]
  base_added_mass: [-1.0, 3.0]
  inertia_scale: [0.85, 1.15]
  base_com_offset: [0.03, 0.03, 0.02]
  wheel_friction: {static: [0.9, 1.4], sliding: [0.6, 0.9]}
  body_friction: {static: [0.4, 0.8], sliding: [0.25, 0.4]}
  base_force: [-10.0, 10.0]
  base_torque: [-10.0, 10.0]
  stiffness_scale: [0.85, 1.15]
  damping_scale: [0.85, 1.15]
  push_interval: [10.0, 15.0]
  push_velocity: [-0.5, 0.5]

reset:
  x: [-1.0, 1.0]
  y: [-1.0, 1.0]
  roll: [-0.05, 0.05]
  pitch: [-0.05, 0.05]
  yaw: [-3.141592653589793, 3.141592653589793]

curriculum:
  terrain: {rule: displacement, max_init_level: 0, promote_distance: 4.0}  # idle on a plane
