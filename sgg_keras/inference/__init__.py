"""Using a trained model: prediction and questions."""
