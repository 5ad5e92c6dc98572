# Five gentle kinds of ground for a small robot.
terrain:
  rows: 6
  columns: 12
  tile_size: 2.0
  border: 1.0
  horizontal_resolution: 0.05
  vertical_resolution: 0.0025
  kinds:
    - {type: flat, proportion: 0.25}
    - {type: random_rough, proportion: 0.25, height: [0.0, 0.025], step: 0.005}
    - {type: slope, proportion: 0.20, slope: [0.0, 0.12], platform: 1.0}
    - {type: boxes, proportion: 0.15, height: [0.0, 0.025], width: 0.35, platform: 1.0}
    - {type: stairs, proportion: 0.15, height: [0.0, 0.035], tread: 0.45, platform: 1.0, rim: 0.25}
