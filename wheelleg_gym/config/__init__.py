"""Reading YAML settings into typed objects."""
