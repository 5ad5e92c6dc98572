# The published final stage: keep the body level over rolling hills.
extends: [solenopsis_base.yaml, ../terrains/smooth.yaml]

reset:
  x: [-2.0, 2.0]
  y: [-2.0, 2.0]
  z: [0.3, 0.3]
  vx: [-0.1, 0.1]

curriculum:
  terrain: {max_init_level: 9}
