"""A procedural walker whose gait is fitted to captured strides."""
