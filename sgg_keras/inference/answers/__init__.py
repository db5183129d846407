"""From the relation output and a question to an answer."""
