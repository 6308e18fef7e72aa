"""Measuring a model: random legs, naturalness, its scorecard and a self-check."""
