"""The cases of scripts/benchmark.py, and how they are timed and reported."""
