"""The packaged task and agent files."""
