# Low, long hills: the step between rough ground and the full hills.
terrain:
  rows: 10
  columns: 20
  tile_size: 8.0
  border: 2.0
  horizontal_resolution: 0.05
  vertical_resolution: 0.005
  kinds:
    - {type: sinusoid, amplitude: [0.02, 0.05], wavelength: [1.5, 3.0]}
