"""Wheel-legged robot tasks. Importing the package only registers them with Gymnasium."""

from wheelleg_gym.registry import register_packaged_tasks, register_task

__all__ = ["register_task"]

register_packaged_tasks()
