"""Swingler and Bath's CNNs for canvases."""
