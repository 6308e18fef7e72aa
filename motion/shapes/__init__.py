"""Shapes to draw a skeleton with: capsules for any, and Unitree's meshes for the G1."""
