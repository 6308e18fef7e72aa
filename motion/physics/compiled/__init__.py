"""The inner loops of collision queries and clearance. numba compiles them when first used.

Everything is in MuJoCo's axes. World frames are [30, 7]: each link's XYZW quaternion and position.
Placed capsules are [C, 7]: the middle, half of the axis, and the radius.
"""
