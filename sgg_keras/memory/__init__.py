"""A camera that remembers: what was where, from when to when, and questions about that."""
