"""From frames to stays: noticing change, following things, and raising alerts."""
