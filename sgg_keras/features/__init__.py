"""What a frozen detector computes, kept on disk."""
