"""SQUAT as a task."""
