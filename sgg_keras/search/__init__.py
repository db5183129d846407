"""Hyperband over the settings of a task."""
