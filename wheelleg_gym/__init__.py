"""Wheel-legged driving tasks. Importing this package only registers them with Gymnasium."""
