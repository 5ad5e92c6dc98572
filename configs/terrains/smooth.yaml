# Rolling hills, 0.10 to 0.20 m high.
terrain:
  rows: 10
  columns: 20
  tile_size: 8.0
  border: 2.0
  horizontal_resolution: 0.05
  vertical_resolution: 0.005
  kinds:
    - {type: sinusoid, amplitude: [0.10, 0.20], wavelength: [1.0, 2.2]}
