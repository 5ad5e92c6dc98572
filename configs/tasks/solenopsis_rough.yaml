# Stage 1 of the published chain: stairs, boxes, rough ground and slopes.
extends: [solenopsis_base.yaml, ../terrains/rough.yaml]

max_iterations: 20000

rewards:
  flat_orientation_l2: {weight: -0.35}
  roll_l2: {weight: -0.45}
  pitch_l2: {weight: 0.0}
  ang_vel_xy_l2: {weight: -0.05}

reset:
  roll: [-0.3, 0.3]
  pitch: [-0.3, 0.3]
  vx: [-0.2, 0.2]
  vy: [-0.2, 0.2]
  vz: [-0.2, 0.2]
  roll_rate: [-0.05, 0.05]
  pitch_rate: [-0.05, 0.05]

curriculum:
  terrain: {max_init_level: 2}
