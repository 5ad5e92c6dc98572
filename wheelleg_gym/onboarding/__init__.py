"""Bringing in a new robot: what the `inspect` and `new` commands do."""
