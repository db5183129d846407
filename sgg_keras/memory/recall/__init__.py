"""From stays to answers."""
