"""Fitting a task into a run folder, so that it survives a kill."""
