"""Simulated users who steer a running service, and what they experience."""
