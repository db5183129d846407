"""Pictures composed of Fashion-MNIST items, with their graphs."""
