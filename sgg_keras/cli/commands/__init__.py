"""A module for each few verbs of the command."""
