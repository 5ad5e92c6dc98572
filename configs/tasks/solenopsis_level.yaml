# Smooth's robot, hills, commands and observations, with rewards that keep the body far more level.
extends: solenopsis_smooth.yaml

rewards:
  roll_l2: {weight: -30.0}
  pitch_l2: {weight: -30.0}
