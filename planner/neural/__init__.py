"""The neural engine: MotionBricks' controller, and its networks' answers as motion."""
