"""Building a motion graph from clips, and reporting on it."""
