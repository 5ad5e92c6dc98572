"""Wheel-legged robot tasks. Importing the package registers them with Gymnasium, and loads no simulator."""

import os

from wheelleg_gym.registry import register_packaged_tasks, register_task

__all__ = ["register_task"]

# After each operation PyTorch's CPU threads spin for some 10 ms, on the cores that the physics needs next.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")

register_packaged_tasks()
