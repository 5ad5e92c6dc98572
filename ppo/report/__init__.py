"""Evaluations as a table, as JSON, as a sim-to-sim verdict and as one self-contained HTML page."""
