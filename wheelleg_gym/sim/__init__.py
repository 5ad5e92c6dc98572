"""Simulators, behind one protocol."""
