# Rough's rewards and resets on an endless plane.
extends: [solenopsis_rough.yaml, ../terrains/plane.yaml]

max_iterations: 5000

curriculum:
  terrain: {max_init_level: 0}
