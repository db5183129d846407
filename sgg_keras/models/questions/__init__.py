"""What a head learns from questions, and the programs that it runs for them."""
