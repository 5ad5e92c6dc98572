# The biped on five kinds of ground, with both curricula. Resume it from a policy trained on the plane.
extends: [biped_flat.yaml, ../terrains/mixed.yaml]

max_iterations: 3000
