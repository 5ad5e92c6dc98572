"""Robots: from a URDF to the one model that every simulator is built from."""
