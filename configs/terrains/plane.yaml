# Endless level ground.
terrain:
  kinds: []
