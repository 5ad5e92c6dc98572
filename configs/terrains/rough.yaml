# Stairs, boxes, rubble and slopes for a large robot.
terrain:
  rows: 10
  columns: 20
  tile_size: 8.0
  border: 20.0
  horizontal_resolution: 0.1
  vertical_resolution: 0.005
  kinds:
    - {type: stairs, proportion: 0.2, height: [0.05, 0.23], tread: 0.3, platform: 3.0, rim: 1.0}
    - {type: stairs, proportion: 0.2, height: [0.05, 0.23], tread: 0.3, platform: 3.0, rim: 1.0, inverted: true}
    - {type: boxes, proportion: 0.2, height: [0.025, 0.2], width: 0.45, platform: 2.0}
    - {type: random_rough, proportion: 0.2, height: [0.01, 0.16], step: 0.01}
    - {type: slope, proportion: 0.1, slope: [0.0, 0.4], platform: 2.0}
    - {type: slope, proportion: 0.1, slope: [0.0, 0.4], platform: 2.0, inverted: true}
