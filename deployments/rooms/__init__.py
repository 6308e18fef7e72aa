"""Rooms, in which visitors see each other's robots."""
