"""Asymmetric actor-critic PPO on TorchRL, and the commands around it."""
