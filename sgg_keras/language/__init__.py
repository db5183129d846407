"""English: questions in, sentences out."""
