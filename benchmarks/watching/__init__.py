"""Benchmarks of `watch`, `teach` and questions to a memory."""
