"""OWL-ViT (Minderer et al., 2022), which finds whatever can be named."""
