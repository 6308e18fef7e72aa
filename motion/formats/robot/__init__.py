"""Tables of Unitree G1 motion, in the dialects of robot simulators and trackers."""
