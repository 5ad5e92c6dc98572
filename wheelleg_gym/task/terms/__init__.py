"""Rewards, terminations and observations. Each is a plain function of `Signals` and its own parameters."""
