"""Terrain: generated once, shared by every simulator."""
