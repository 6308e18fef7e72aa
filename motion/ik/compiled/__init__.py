"""The inner loops of the solver and of the posture search. numba compiles them when first used.

A pose is [J + 1, 4]: each joint's local XYZW quaternion, then the root's position. World frames
are [J, 7]: a quaternion and a position. Vectors and quaternions travel as tuples, and arrays are
written element by element, which is quick both to compile and to run.
"""
