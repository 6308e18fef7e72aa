"""Skeletal animation in glTF 2.0."""
