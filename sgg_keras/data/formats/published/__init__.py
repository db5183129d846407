"""The layouts in which scene-graph datasets were published."""
